import { ERASED } from "../../../domain/knowledge/erasure";
import type { Specialist } from "../../../domain/knowledge/specialist";
import { type RoutingCase, type RoutingContext, toRoutingChoices } from "../../../domain/messages/routing-case";
import { isSenderAllowed, type Trigger } from "../../../domain/messages/trigger";
import type { Ticket } from "../../../domain/tickets/ticket";
import type { View } from "../../../store/view";
import { distinctTickets, ticketsMentioned } from "../ticket-links";

/** Returns the newest triggers on which a person has overruled the model. */
export function listOverruledTriggers(view: View, limit: number): Trigger[] {
  const ids = view.evaluations.newestOverruledTriggers(limit);
  return ids.map((id) => view.triggers.get(id)).filter(({ text }) => text !== ERASED);
}

/** Turns a past trigger into a test case: what the Router could see then, and today's decision as the right one. */
export function buildPastCase(view: View, trigger: Trigger): RoutingCase | undefined {
  const { id, from, place, thread, text, background, handedBack, at } = trigger;
  const minutesAgo = (then: number): number => Math.max(0, Math.round((at - then) / 60_000));
  const expect = toRoutingChoices(view.evaluations.current(id), trigger);
  const requiredIds = [handedBack?.ticket, ...expect.map(({ ticket }) => ticket)].filter(
    (ticket) => ticket !== undefined,
  );
  const candidates = [
    ...requiredIds.map((ticket) => view.tickets.get(ticket)),
    ...ticketsMentioned(view, text),
    ...view.tickets.inThread(thread).slice(-5),
    ...view.tickets.newestCreatedUpTo(at, 15),
  ].filter((ticket) => Number(ticket.trigger.slice(1)) < Number(id.slice(1)) && ticket.title !== ERASED);
  // A person may have given the message to a ticket that came later, which no Router could have done.
  if (text === ERASED || !requiredIds.every((wanted) => candidates.some((ticket) => ticket.id === wanted)))
    return undefined;

  const toCaseTicket = (ticket: Ticket): RoutingCase["tickets"][number] => {
    const move = view.moves.latestAt(ticket.id, at);
    const hadMessageInThread = view.triggers.followsMessageTo(trigger, ticket.id);
    const { id, title, scope, requester, place } = ticket;
    return {
      ...{ id, title, scope, status: move?.to ?? "queued", requester, place },
      thread: hadMessageInThread ? thread : view.triggers.get(ticket.trigger).thread,
      pr: ticket.publishing?.pull?.number,
      minutesAgo: minutesAgo(move?.at ?? at),
    };
  };
  const messages = view.triggers.justBefore(trigger, 3);
  const replies = view.replies.newestSubstantialBefore(at, thread, 3);
  const recent = [
    ...messages.map((message) => ({ ...message, stranger: !isSenderAllowed(message) })),
    ...replies.map((reply) => ({ ...reply, place, from: "superagent", stranger: false })),
  ];
  return {
    id,
    tickets: distinctTickets(candidates).map(toCaseTicket),
    recent: recent.map(({ from, place, thread, text, stranger, at }) => {
      return { from, place, thread, text, stranger, minutesAgo: minutesAgo(at) };
    }),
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
