import { ERASED } from "../../domain/erasure";
import { choicesOf, type RoutingCase, type Setting } from "../../domain/routing-case";
import type { Specialist } from "../../domain/specialist";
import type { Ticket } from "../../domain/ticket";
import { isAllowed, type Trigger } from "../../domain/trigger";
import type { View } from "../../store/view";
import { ticketsNamedIn, ticketsNumberedIn } from "./links";

/** The newest triggers on which a person has overruled the model. */
export function overruled(view: View, limit: number): Trigger[] {
  const ids = view.evaluations.newestOverruledTriggers(limit);
  return ids.map((id) => view.triggers.get(id)).filter(({ text }) => text !== ERASED);
}

/** What the Router could see when the trigger came, with the decision that stands now as the right one. */
export function pastCase(view: View, trigger: Trigger): RoutingCase | undefined {
  const { id, from, place, thread, text, background, handedBack, at } = trigger;
  const minutesAgo = (then: number): number => Math.max(0, Math.round((at - then) / 60_000));
  const expect = choicesOf(view.evaluations.current(id), trigger);
  const meant = [handedBack?.ticket, ...expect.map(({ ticket }) => ticket)].flatMap((one) => one ?? []);
  const candidates = [
    ...meant.map((ticket) => view.tickets.get(ticket)),
    ...ticketsNamedIn(view, text),
    ...ticketsNumberedIn(view, text),
    ...view.tickets.inThread(thread).slice(-5),
    ...view.tickets.newestCreatedBy(at, 15),
  ].filter((ticket) => Number(ticket.trigger.slice(1)) < Number(id.slice(1)) && ticket.title !== ERASED);
  // A person may have given it to a ticket that came later, which no Router could have done.
  if (text === ERASED || !meant.every((one) => candidates.some((ticket) => ticket.id === one))) return undefined;

  const asItWas = (ticket: Ticket): RoutingCase["tickets"][number] => {
    const move = view.moves.latestAt(ticket.id, at);
    const spokeHere = view.triggers.followsMessageTo(trigger, ticket.id);
    return {
      id: ticket.id,
      title: ticket.title,
      scope: ticket.scope,
      status: move?.to ?? "queued",
      requester: ticket.requester,
      place: ticket.place,
      thread: spokeHere ? thread : view.triggers.get(ticket.trigger).thread,
      pr: ticket.publishing?.pull?.number,
      minutesAgo: minutesAgo(move?.at ?? at),
    };
  };
  const heard = view.triggers.justBefore(trigger, 3);
  const said = view.replies.newestSubstantialBefore(at, thread, 3);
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
  return { memory: view.notes.active(null).map(({ text }) => text), advice: view.drafts.appliedAdvice(), specialists };
}
