import type { Ticket } from "../../domain/tickets/ticket";
import { notifyOwner } from "../../domain/tickets/ticket-events";
import type { Transaction } from "../../store/journal";

const MAX_REPLIES_SEARCHED = 20;

/** Sends a notice whose cause may recur, unless it is among the ticket's latest replies. */
export function notifyOwnerOnce({ view, emit }: Transaction, ticket: Ticket, text: string): void {
  const replies = view.replies.newestDistinctOfTicket(ticket.id, MAX_REPLIES_SEARCHED);
  if (!ticket.silent && !replies.some((reply) => reply.text === text))
    emit(...notifyOwner(ticket, { kind: "notice", text }));
}
