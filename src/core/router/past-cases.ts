import { ERASED } from "../../domain/erasure";
import { choicesOf, type RoutingCase, type Setting } from "../../domain/routing-case";
import type { Specialist } from "../../domain/specialist";
import type { Ticket } from "../../domain/ticket";
import { isAllowed, type Trigger } from "../../domain/trigger";
import type { View } from "../../store/view";
import { ticketsNamedIn, ticketsNumberedIn } from "./links";

const EARLIER = "seq < (SELECT seq FROM triggers WHERE id = ?)";

/** The newest triggers on which a person has overruled the model. */
export function overruled(view: View, limit: number): Trigger[] {
  const ids = view.evaluations.select(
    `"trigger"`,
    `"by" = 'human' AND body ->> 'current' AND "trigger" IN (
       SELECT "trigger" FROM evaluations AS other WHERE other."trigger" = evaluations."trigger" AND other."by" = 'model'
     ) GROUP BY 1 ORDER BY max(seq) DESC LIMIT ?`,
    limit,
  );
  return ids.map(([id]) => view.triggers.get(String(id))).filter(({ text }) => text !== ERASED);
}

/** What the Router could see when the trigger came, with the decision that stands now as the right one. */
export function pastCase(view: View, trigger: Trigger): RoutingCase | undefined {
  const { id, from, place, thread, text, background, handedBack, at } = trigger;
  const minutesAgo = (then: number): number => Math.max(0, Math.round((at - then) / 60_000));
  const expect = choicesOf(view.currentEvaluations(id), trigger);
  const meant = [handedBack?.ticket, ...expect.map(({ ticket }) => ticket)].flatMap((one) => one ?? []);
  const candidates = [
    ...meant.map((ticket) => view.tickets.get(ticket)),
    ...ticketsNamedIn(view, text),
    ...ticketsNumberedIn(view, text),
    ...view.ticketsIn(thread).slice(-5),
    ...view.tickets.where("createdAt <= ? ORDER BY createdAt DESC LIMIT 15", at),
  ].filter((ticket) => Number(ticket.trigger.slice(1)) < Number(id.slice(1)) && ticket.title !== ERASED);
  // A person may have given it to a ticket that came later, which no Router could have done.
  if (text === ERASED || !meant.every((one) => candidates.some((ticket) => ticket.id === one))) return undefined;

  const asItWas = (ticket: Ticket): RoutingCase["tickets"][number] => {
    const [move] = view.moves.where("ticket = ? AND +at <= ? ORDER BY seq DESC LIMIT 1", ticket.id, at);
    const spokeHere = view.triggers.count(
      `thread = ? AND ${EARLIER} AND id IN (SELECT "trigger" FROM evaluations WHERE ticket = ?)`,
      thread,
      id,
      ticket.id,
    );
    return {
      id: ticket.id,
      title: ticket.title,
      scope: ticket.scope,
      status: move?.to ?? "queued",
      requester: ticket.requester,
      place: ticket.place,
      thread: spokeHere > 0 ? thread : view.triggers.get(ticket.trigger).thread,
      pr: ticket.publishing?.pull?.number,
      minutesAgo: minutesAgo(move?.at ?? at),
    };
  };
  const heard = view.triggers.where(
    `id IN (SELECT id FROM triggers WHERE thread = ?2 AND seq < (SELECT seq FROM triggers WHERE id = ?1) ORDER BY seq DESC LIMIT 3)
     OR id IN (SELECT id FROM triggers WHERE place = ?3 AND seq < (SELECT seq FROM triggers WHERE id = ?1) ORDER BY seq DESC LIMIT 3)`,
    id,
    thread,
    place,
  );
  const said = view.replies.where(
    "thread = ? AND body ->> 'at' < ? AND body ->> 'kind' NOT IN ('ack', 'progress') ORDER BY seq DESC LIMIT 3",
    thread,
    at,
  );
  const recent = [
    ...heard.map((one) => ({ ...one, stranger: !isAllowed(one) })),
    ...said.map((one) => ({ ...one, place, from: "superagent", stranger: false })),
  ];
  return {
    id,
    tickets: [...new Map(candidates.map((ticket) => [ticket.id, ticket])).values()].map(asItWas),
    recent: recent.map((one) => ({
      ...{ from: one.from, place: one.place, thread: one.thread, text: one.text, stranger: one.stranger },
      minutesAgo: minutesAgo(one.at),
    })),
    message: {
      ...{ from, place, thread, text, background, handedBackBy: handedBack?.ticket },
      allowed: isAllowed(trigger),
      addressed: !trigger.overheard,
    },
    investigations: trigger.investigable ?? false,
    expect,
    reply: "optional",
  };
}

export function presentSetting(view: View, specialists: Specialist[]): Setting {
  return { memory: view.memory(null).map(({ text }) => text), advice: view.advice(), specialists };
}
