import type { Event } from "./event";
import { type Publishing, UNPUBLISHED } from "./forge";
import { type Need, needId } from "./need";
import { phrasesFor } from "./phrases";
import type { Utterance } from "./reply";
import { type Cause, isStopped, shortId, statusAfter, type Ticket } from "./ticket";
import { type Address, BOARD, isLocal } from "./trigger";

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
  if (ticket.silent) return move(ticket, "fail", reason);
  const [phrases, id] = [phrasesFor(ticket.request), shortId(ticket.id)];
  const need: Need = { id: needId.failure(ticket.id), kind: "failure", ticket: ticket.id, text: reason };
  return [
    ...move(ticket, "fail", reason),
    { type: "need.raised", need },
    ...confide(ticket, { kind: "notice", text: phrases.failed(id, reason) }, phrases.failedBriefly(id)),
  ];
}

export function tell(ticket: Ticket, what: Omit<Utterance, "ticket">, to: Address[] = ticket.askers): Event[] {
  return to.map((address) => ({ type: "reply.queued", to: address, utterance: { ...what, ticket: ticket.id } }));
}

/** For what concerns this machine and its owner. Other people hear only the `outside` words, if there are any. */
export function confide(ticket: Ticket, what: Omit<Utterance, "ticket">, outside?: string): Event[] {
  const local = ticket.askers.filter(isLocal);
  const others = ticket.askers.filter((to) => !isLocal(to));
  return [
    ...tell(ticket, what, local.length > 0 ? local : [BOARD]),
    ...(outside === undefined ? [] : tell(ticket, { kind: "notice", text: outside }, others)),
  ];
}

/** Makes a ticket wait for its owner's decision. A need that holds up all work is not told ticket by ticket. */
export function awaitDecision(ticket: Ticket, need: Need): Event[] {
  const outside = phrasesFor(ticket.request).waitsForOwner(shortId(ticket.id));
  return [
    ...move(ticket, "block", need.text),
    { type: "need.raised", need },
    ...(need.ticket ? confide(ticket, { kind: "question", text: need.text, need: need.id }, outside) : []),
  ];
}

/** Records a change to how far a ticket is with its pull request. */
export function published({ id, publishing }: Ticket, change: Partial<Publishing>): Event {
  return { type: "ticket.published", ticket: id, publishing: { ...(publishing ?? UNPUBLISHED), ...change } };
}

/** An investigation becomes an ordinary ticket once a person gives it work. */
export function surface({ id, silent }: Ticket): Event[] {
  return silent ? [{ type: "ticket.surfaced", ticket: id }] : [];
}

export function needModel(problem: string): Event {
  return { type: "need.raised", need: { id: needId.model, kind: "model", text: problem } };
}
