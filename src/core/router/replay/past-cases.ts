import { ERASED } from "../../../domain/knowledge/erasure";
import type { Specialist } from "../../../domain/knowledge/specialist";
import { type RoutingCase, type RoutingContext, toRoutingChoices } from "../../../domain/messages/routing-case";
import { isSenderAllowed, type Trigger } from "../../../domain/messages/trigger";
import type { Ticket } from "../../../domain/tickets/ticket";
import type { View } from "../../../store/view";
import { ticketsMentionedById, ticketsMentionedByNumber } from "../ticket-links";

/** The newest triggers on which a person has overruled the model. */
export function overruled(view: View, limit: number): Trigger[] {
  const ids = view.evaluations.newestOverruledTriggers(limit);
  return ids.map((id) => view.triggers.get(id)).filter(({ text }) => text !== ERASED);
}

/** What the Router could see when the trigger came, with the decision that stands now as the right one. */
export function buildPastCase(view: View, trigger: Trigger): RoutingCase | undefined {
  const { id, from, place, thread, text, background, handedBack, at } = trigger;
  const minutesAgo = (then: number): number => Math.max(0, Math.round((at - then) / 60_000));
  const expect = toRoutingChoices(view.evaluations.current(id), trigger);
  const meant = [handedBack?.ticket, ...expect.map(({ ticket }) => ticket)].flatMap((one) => one ?? []);
  const candidates = [
    ...meant.map((ticket) => view.tickets.get(ticket)),
    ...ticketsMentionedById(view, text),
    ...ticketsMentionedByNumber(view, text),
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
    ...heard.map((one) => ({ ...one, stranger: !isSenderAllowed(one) })),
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
      allowed: isSenderAllowed(trigger),
      addressed: !trigger.overheard,
    },
    investigations: trigger.investigable ?? false,
    expect,
    reply: "optional",
  };
}

export function currentRoutingContext(view: View, specialists: Specialist[]): RoutingContext {
  return { memory: view.notes.active(null).map(({ text }) => text), advice: view.drafts.appliedAdvice(), specialists };
}
