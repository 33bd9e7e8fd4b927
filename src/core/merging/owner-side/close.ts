import type { JournalEvent } from "../../../domain/event";
import { choosePhrases } from "../../../domain/replies/phrases";
import { shortId, type Ticket, type TicketClosure } from "../../../domain/tickets/ticket";
import { moveTicket, notifyAskers } from "../../../domain/tickets/ticket-events";
import { isBasedOnTicket, withDiscardedBase, withoutDiscardedBase } from "../../../domain/verification/discarded-base";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";
import { requireIdleTicket, type TicketFilesDeps, withTicketLock } from "./ticket-files";

interface CloseOptions {
  /** Set if the ticket's pull request has ended, so that no notice is posted there. */
  pullRequestEnded?: boolean;
  keepBranch?: boolean;
}

/** Closes a ticket in a way that cannot be undone. */
export function closeTicket(
  deps: TicketFilesDeps,
  id: string,
  closure: TicketClosure,
  options: CloseOptions,
): Promise<Ticket> {
  const decide = (transaction: Transaction): void => {
    const ticket = requireIdleTicket(transaction.view, id, "close");
    transaction.emit(...closingEvents(transaction.view, ticket, closure, options));
  };
  return commitAndRemoveWorktree(deps, id, decide, options);
}

/** Commits what `decide` emits, and removes the ticket's worktree if that has closed the ticket. */
export function commitAndRemoveWorktree(
  deps: TicketFilesDeps,
  id: string,
  decide: (transaction: Transaction) => void,
  options?: CloseOptions,
): Promise<Ticket> {
  return withTicketLock(deps.journal, id, async () => {
    await deps.journal.commit(decide);
    return removeIfClosed(deps, id, options);
  });
}

/** Removes the ticket's worktree if the ticket is closed. The caller must hold the ticket's lock. */
export async function removeIfClosed(
  { journal, branches }: TicketFilesDeps,
  id: string,
  { keepBranch }: CloseOptions = {},
): Promise<Ticket> {
  const ticket = journal.view.tickets.get(id);
  // A worktree that cannot be removed now is listed under disk use, where it can be cleaned up later.
  if (ticket.closure && !ticket.erased)
    await branches.remove(id, keepBranch ? "keep" : "archive").catch(() => undefined);
  return ticket;
}

export function closingEvents(
  view: View,
  ticket: Ticket,
  closure: TicketClosure,
  options?: CloseOptions,
): JournalEvent[] {
  const pull = ticket.publishing?.pushed && !options?.pullRequestEnded ? ticket.publishing.pull : undefined;
  const text = choosePhrases(ticket.request).stoppedFollowingPullRequest(shortId(ticket.id));
  return [
    { type: "ticket.closed", ticket: ticket.id, closure },
    ...moveTicket(ticket, "close"),
    ...(pull ? notifyAskers(ticket, { kind: "notice", text }, [{ channel: pull.channel, thread: pull.thread }]) : []),
    ...relabelDependents(view, ticket, closure.how === "discarded"),
  ];
}

/** Finds the open tickets whose files include this ticket's changes. */
export function findDependents(view: View, ticket: Ticket): Ticket[] {
  return view.tickets.openAfter(ticket.id).filter((later) => isBasedOnTicket(later, later.base, ticket));
}

/** A result that builds on a discarded ticket loses its label, and gets it back if that ticket returns. */
export function relabelDependents(view: View, ticket: Ticket, isDiscarded: boolean): JournalEvent[] {
  return findDependents(view, ticket).flatMap(({ id }): JournalEvent[] => {
    const before = view.results.latest(id)?.evidence;
    const evidence = before && (isDiscarded ? withDiscardedBase(before, ticket.id) : withoutDiscardedBase(before));
    const differs = evidence && Boolean(evidence.discardedBase) !== Boolean(before.discardedBase);
    return differs ? [{ type: "ticket.relabelled", ticket: id, evidence }] : [];
  });
}
