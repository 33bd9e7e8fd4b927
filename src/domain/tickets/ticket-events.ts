import type { JournalEvent } from "../event";
import { type PublishingState, UNPUBLISHED } from "../merging/pull-request";
import { BOARD_ADDRESS, isLocalChannel } from "../messages/trigger";
import { choosePhrases } from "../replies/phrases";
import type { ReplyContent } from "../replies/reply";
import { type Need, needId } from "./need";
import { getNextStatus, type TransitionCause } from "./status";
import { isStopped, shortId, type Ticket } from "./ticket";

type TicketReply = Omit<ReplyContent, "ticket">;

/** Returns no event if the cause has no effect in the ticket's status. */
export function moveTicket(ticket: Ticket, cause: TransitionCause, reason?: string): JournalEvent[] {
  const to = getNextStatus(ticket.status, cause);
  return to ? [{ type: "ticket.moved", ticket: ticket.id, cause, to, reason }] : [];
}

/** The scheduler moves the ticket to `stopped` once the ticket's processes are gone. */
export function requestStop(ticket: Ticket): JournalEvent[] {
  return isStopped(ticket) || ticket.status === "closed" ? [] : [{ type: "ticket.stopping", ticket: ticket.id }];
}

export function failTicket(ticket: Ticket, reason: string): JournalEvent[] {
  if (ticket.silent) return moveTicket(ticket, "fail", reason);
  const [phrases, id] = [choosePhrases(ticket.request), shortId(ticket.id)];
  const need: Need = { id: needId.failure(ticket.id), kind: "failure", ticket: ticket.id, text: reason };
  return [
    ...moveTicket(ticket, "fail", reason),
    { type: "need.raised", need },
    ...notifyOwner(ticket, { kind: "notice", text: phrases.failed(id, reason) }, phrases.failedWithoutReason(id)),
  ];
}

export function notifyAskers(ticket: Ticket, content: TicketReply, to = ticket.askers): JournalEvent[] {
  return to.map((address) => ({ type: "reply.queued", to: address, utterance: { ...content, ticket: ticket.id } }));
}

/** Sends `content` only to the local channels. Askers on remote channels get `publicText`, if that is given. */
export function notifyOwner(ticket: Ticket, content: TicketReply, publicText?: string): JournalEvent[] {
  const local = ticket.askers.filter(isLocalChannel);
  const remote = ticket.askers.filter((to) => !isLocalChannel(to));
  return [
    ...notifyAskers(ticket, content, local.length > 0 ? local : [BOARD_ADDRESS]),
    ...(publicText === undefined ? [] : notifyAskers(ticket, { kind: "notice", text: publicText }, remote)),
  ];
}

/** Makes a ticket wait for its owner's decision. A need that holds up all work is not announced for each ticket. */
export function blockOnNeed(ticket: Ticket, need: Need): JournalEvent[] {
  const publicText = choosePhrases(ticket.request).waitsForOwner(shortId(ticket.id));
  return [
    ...moveTicket(ticket, "block", need.text),
    { type: "need.raised", need },
    ...(need.ticket ? notifyOwner(ticket, { kind: "question", text: need.text, need: need.id }, publicText) : []),
  ];
}

export function updatePublishing({ id, publishing }: Ticket, change: Partial<PublishingState>): JournalEvent {
  return { type: "ticket.published", ticket: id, publishing: { ...(publishing ?? UNPUBLISHED), ...change } };
}

/** An investigation becomes an ordinary ticket once a person gives it work. */
export function surfaceInvestigation({ id, silent }: Ticket): JournalEvent[] {
  return silent ? [{ type: "ticket.surfaced", ticket: id }] : [];
}

export function raiseModelNeed(problem: string): JournalEvent {
  return { type: "need.raised", need: { id: needId.model, kind: "model", text: problem } };
}
