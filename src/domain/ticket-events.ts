import type { Event } from "./event";
import { type Need, needId } from "./need";
import { phrasesFor } from "./phrases";
import type { Utterance } from "./reply";
import { type Cause, isStopped, shortId, statusAfter, type Ticket } from "./ticket";

/** The events by which a cause moves a ticket: none, if the cause has no effect on it. */
export function move(ticket: Ticket, cause: Cause, reason?: string): Event[] {
  const to = statusAfter(ticket.status, cause);
  return to ? [{ type: "ticket.moved", ticket: ticket.id, cause, to, reason }] : [];
}

/** Records a stop. The scheduler shows it once the ticket's processes are gone. */
export function requestStop(ticket: Ticket): Event[] {
  return isStopped(ticket) || ticket.status === "closed" ? [] : [{ type: "ticket.stopping", ticket: ticket.id }];
}

export function fail(ticket: Ticket, reason: string): Event[] {
  const text = phrasesFor(ticket.request).failed(shortId(ticket.id), reason);
  const need: Need = { id: needId.failure(ticket.id), kind: "failure", ticket: ticket.id, text: reason };
  return [...move(ticket, "fail", reason), { type: "need.raised", need }, ...tell(ticket, { kind: "notice", text })];
}

export function tell(ticket: Ticket, what: Omit<Utterance, "ticket">): Event[] {
  return ticket.askers.map((to) => ({ type: "reply.queued", to, utterance: { ...what, ticket: ticket.id } }));
}

export function needModel(problem: string): Event {
  return { type: "need.raised", need: { id: needId.model, kind: "model", text: problem } };
}
