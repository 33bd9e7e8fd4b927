import type { JournalEvent } from "../../../domain/event";
import { choosePhrases } from "../../../domain/replies/phrases";
import { shortId, type Ticket, type TicketClosure } from "../../../domain/tickets/ticket";
import { moveTicket, notifyAskers } from "../../../domain/tickets/ticket-events";
import { isBasedOnTicket, withDiscardedBase, withoutDiscardedBase } from "../../../domain/verification/discarded-base";
import type { FullEvidence } from "../../../domain/verification/evidence";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";
import { requireIdleTicket, type TicketFilesDeps, withTicketLock } from "./ticket-files";

export interface CloseOptions {
  /** Its pull request has ended, and so needs no word of this. */
  pullRequestEnded?: boolean;
  keepBranch?: boolean;
}

/** Closes a ticket in a way that cannot be undone. */
export function closeTicket(
  parts: TicketFilesDeps,
  name: string,
  closure: TicketClosure,
  how: CloseOptions = {},
): Promise<Ticket> {
  const { id } = parts.journal.view.tickets.getByPrefix(name);
  const decide = (transaction: Transaction): void =>
    transaction.emit(
      ...closingEvents(transaction.view, requireIdleTicket(transaction.view, id, "close"), closure, how),
    );
  return commitAndRemoveWorktree(parts, id, decide, how);
}

/** Commits a decision, and removes the ticket's worktree if that has closed it. */
export function commitAndRemoveWorktree(
  { journal, branches }: TicketFilesDeps,
  id: string,
  decide: (transaction: Transaction) => void,
  { keepBranch }: CloseOptions = {},
): Promise<Ticket> {
  return withTicketLock(journal, id, async () => {
    await journal.commit(decide);
    const ticket = journal.view.tickets.get(id);
    // What cannot be deleted now shows under disk use.
    if (ticket.closure && !ticket.erased)
      await branches.remove(id, keepBranch ? "keep" : "archive").catch(() => undefined);
    return ticket;
  });
}

export function closingEvents(
  view: View,
  ticket: Ticket,
  closure: TicketClosure,
  { pullRequestEnded: withPull }: CloseOptions = {},
): JournalEvent[] {
  const pull = withPull || !ticket.publishing?.pushed ? undefined : ticket.publishing.pull;
  const text = choosePhrases(ticket.request).stoppedFollowingPullRequest(shortId(ticket.id));
  const isDiscarded = closure.how === "discarded";
  return [
    { type: "ticket.closed", ticket: ticket.id, closure },
    ...moveTicket(ticket, "close"),
    ...(pull ? notifyAskers(ticket, { kind: "notice", text }, [{ channel: pull.channel, thread: pull.thread }]) : []),
    ...relabelDependents(view, ticket, (evidence) =>
      isDiscarded ? withDiscardedBase(evidence, ticket.id) : withoutDiscardedBase(evidence),
    ),
  ];
}

/** The open tickets whose files include this one's changes. */
export function findDependents(view: View, ticket: Ticket): Ticket[] {
  return view.tickets.openAfter(ticket.id).filter((later) => isBasedOnTicket(later, later.base, ticket));
}

export function relabelDependents(
  view: View,
  ticket: Ticket,
  change: (evidence: FullEvidence) => FullEvidence,
): JournalEvent[] {
  return findDependents(view, ticket).flatMap(({ id }): JournalEvent[] => {
    const before = view.results.latest(id)?.evidence;
    const evidence = before && change(before);
    const differs = evidence && Boolean(evidence.discardedBase) !== Boolean(before.discardedBase);
    return differs ? [{ type: "ticket.relabelled", ticket: id, evidence }] : [];
  });
}
