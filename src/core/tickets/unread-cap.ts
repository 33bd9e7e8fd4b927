import { choosePhrases } from "../../domain/replies/phrases";
import type { Ticket } from "../../domain/tickets/ticket";
import type { Transaction } from "../../store/journal";
import { notifyOwnerOnce } from "./notify-once";

/**
 * Holds back the queued tickets that have not started, while `cap` or more results wait for a person. A cap of 0 is
 * off. Records each held ticket's reason, and returns their ids.
 */
export function holdForUnreadResults(transaction: Transaction, cap: number): Set<string> {
  const { view, emit } = transaction;
  const held = new Set<string>();
  const isCapReached = cap > 0 && view.needs.countOfKind("review") >= cap;
  const queued = isCapReached ? view.tickets.withStatus("queued") : view.tickets.queuedWithReason();
  for (const ticket of queued.filter(isNewWork)) {
    const wasMovedToFront = ticket.rank > 0;
    const reason = isCapReached && !wasMovedToFront ? choosePhrases(ticket.request).waitsForReading(cap) : null;
    if (reason) held.add(ticket.id);
    if (reason === ticket.reason) continue;
    emit({ type: "ticket.delayed", ticket: ticket.id, reason });
    if (reason) notifyOwnerOnce(transaction, ticket, reason);
  }
  return held;
}

function isNewWork({ positions, errand }: Ticket): boolean {
  return Object.keys(positions).length === 0 && errand === null;
}
