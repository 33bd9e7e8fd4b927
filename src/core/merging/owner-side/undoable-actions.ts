// What a person can do to a resting ticket and later undo, as the owner of the tickets records it.
import type { JournalEvent } from "../../../domain/event";
import {
  type CheckoutChange,
  type TicketAction,
  UNDO_PERIOD_MS,
  type UndoableAction,
} from "../../../domain/merging/undo";
import { needId } from "../../../domain/tickets/need";
import { isBusy, shortId, type Ticket, type TicketClosure } from "../../../domain/tickets/ticket";
import { moveTicket, updatePublishing } from "../../../domain/tickets/ticket-events";
import type { ChangedFile } from "../../../domain/tickets/worktree";
import { withoutDiscardedBase } from "../../../domain/verification/discarded-base";
import { createUncheckedEvidence } from "../../../domain/verification/evidence";
import { findSensitiveChanges } from "../../../domain/verification/sensitive-files";
import { UserError } from "../../../lib/errors";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";
import { closingEvents, commitAndRemoveWorktree, relabelDependents } from "./close";
import {
  commitIdleWorktree,
  requestRebase,
  requireIdleTicket,
  requireResult,
  type TicketFilesDeps,
  withTicketLock,
} from "./ticket-files";

export interface UndoableActionDeps extends TicketFilesDeps {
  person: string;
  listChangedFiles: (ticket: string) => Promise<ChangedFile[] | undefined>;
}

/**
 * Records that a person has taken the commit `landed` into their checkout. That has happened whatever has become of the
 * ticket meanwhile, so with its `change` it is recorded in any case. A ticket that has newer work stays open.
 */
export function recordLanding(
  parts: UndoableActionDeps,
  name: string,
  { closure, landed, change }: { closure: TicketClosure; landed: string; change?: CheckoutChange },
): Promise<Ticket> {
  const { id } = parts.journal.view.tickets.getByPrefix(name);
  return commitAndRemoveWorktree(parts, id, (transaction) => {
    const { view } = transaction;
    const ticket = change ? view.tickets.get(id) : requireIdleTicket(view, id, "close");
    const last = view.undoable.latest(id)?.action;
    if (ticket.erased || (last?.kind === "landing" && last.to === change?.to)) return;
    const closes =
      !isBusy(ticket) && ticket.evidence?.commit === landed && (!ticket.closure || last?.kind === "discard");
    if (!closes && !change) throw new UserError(`Ticket ${shortId(id)} has a newer result, so it stays open.`);
    const overridesDiscard = closes && ticket.closure && last?.kind === "discard";
    if (overridesDiscard) transaction.emit({ type: "ticket.undone", ticket: id });
    if (change)
      transaction.emit(
        undoOfferedEvent(parts, id, {
          kind: "landing",
          ...change,
          worktree: (overridesDiscard ? last : ticket).worktree,
        }),
      );
    if (closes) transaction.emit(...closingEvents(view, ticket, { ...closure, by: parts.person }));
  });
}

export async function recordRollback(parts: UndoableActionDeps, name: string, change: CheckoutChange): Promise<void> {
  const { id } = parts.journal.view.tickets.getByPrefix(name);
  await parts.journal.commit((transaction) =>
    transaction.emit(undoOfferedEvent(parts, id, { kind: "rollback", ...change })),
  );
}

export async function discardTicket(parts: UndoableActionDeps, name: string): Promise<Ticket> {
  const { id } = parts.journal.view.tickets.getByPrefix(name);
  const commit = await withTicketLock(parts.journal, id, () => commitIdleWorktree(parts, id));
  return commitAndRemoveWorktree(parts, id, (transaction) => {
    const ticket = requireIdleTicket(transaction.view, id, "close");
    transaction.emit(
      undoOfferedEvent(parts, id, { kind: "discard", wasDone: ticket.status === "done", worktree: ticket.worktree }),
      ...closingEvents(transaction.view, ticket, { how: "discarded", commit, by: parts.person }),
    );
  });
}

/** The later results stay listed. Files that are in no result yet become one first. */
export function goBackToResult(
  parts: UndoableActionDeps,
  name: string,
  result: number,
  isUndo = false,
): Promise<Ticket> {
  return withTicketLock(parts.journal, name, (id) => saveAndGoBack(parts, id, result, isUndo));
}

async function saveAndGoBack(parts: UndoableActionDeps, id: string, result: number, isUndo: boolean): Promise<Ticket> {
  const { journal } = parts;
  const tip = await commitIdleWorktree(parts, id);
  const files = (await parts.listChangedFiles(id)) ?? [];
  return journal.commit((transaction) => {
    const { view } = transaction;
    const ticket = requireIdleTicket(view, id, "rework");
    const { base, evidence } = requireResult(view, id, result);
    if (result <= (ticket.publishing?.outdated ?? 0))
      throw new UserError(
        "People have pushed to its pull request since that result, and going back would undo their commits.",
      );
    if (tip && ticket.base && tip !== ticket.evidence?.commit) {
      const unchecked = { ...createUncheckedEvidence(tip), ...findSensitiveChanges(files) };
      transaction.emit({ type: "ticket.committed", ticket: id, base: ticket.base, files, evidence: unchecked });
      if (ticket.publishing) transaction.emit(updatePublishing(ticket, { tried: requireResult(view, id).id }));
    }
    transaction.emit(
      isUndo
        ? { type: "ticket.undone", ticket: id }
        : undoOfferedEvent(parts, id, { kind: "goBack", result: requireResult(view, id).id }),
    );
    return requestRebase(transaction, id, { onto: base, backTo: evidence.commit });
  });
}

/** The latest action on a ticket or a note, or else the person's own latest, if it can still be undone. */
export function findLatestUndoable(
  view: View,
  person: string,
  now: number,
  subject?: string,
): UndoableAction | undefined {
  const isNote = subject !== undefined && /^N\d+$/i.test(subject.trim());
  const id = isNote ? subject.trim().toUpperCase() : subject && view.tickets.getByPrefix(subject).id;
  const latest = id ? view.undoable.newestOn(id, 50) : view.undoable.newestBy(person, 50);
  // A ticket that has closed with its pull request cannot go anywhere.
  return latest.find(
    ({ at, subject: one, action }) =>
      at > now - UNDO_PERIOD_MS && !(action.kind === "goBack" && view.tickets.get(one).closure),
  );
}

/** Undoes all of a ticket's latest action but its change to a checkout, which the person's own process has undone. */
export async function undoAction(
  parts: UndoableActionDeps,
  id: number,
  ticket: string,
  action: TicketAction,
): Promise<void> {
  const { journal, branches } = parts;
  if (action.kind === "goBack") {
    await goBackToResult(parts, ticket, action.result, true);
    return;
  }
  await withTicketLock(journal, ticket, async () => {
    const { closure } = journal.view.tickets.get(ticket);
    const reopens =
      action.kind === "discard"
        ? closure?.how === "discarded"
        : action.kind === "landing" &&
          closure &&
          closure.how !== "discarded" &&
          (closure.commit ?? action.to) === action.to;
    const worktree = action.kind === "rollback" ? null : action.worktree;
    // A landing has left the checkout by now, so its ticket reopens even if its device is away.
    if (reopens && worktree)
      await branches
        .restore(ticket)
        .catch((error: unknown) => (action.kind === "discard" ? Promise.reject(error as Error) : undefined));
    await journal.commit((transaction) => {
      if (transaction.view.undoable.latest(ticket)?.id !== id) return;
      transaction.emit({ type: "ticket.undone", ticket });
      if (reopens) reopenTicket(transaction, ticket, worktree, action.kind !== "discard" || action.wasDone);
    });
  });
}

function reopenTicket(transaction: Transaction, id: string, worktree: string | null, isDone: boolean): void {
  const { view } = transaction;
  const ticket = view.tickets.get(id);
  const text = view.results.latest(id)?.summary ?? ticket.title;
  transaction.emit(
    { type: "ticket.reopened", ticket: id, worktree },
    ...moveTicket(ticket, isDone ? "reopen" : "restore"),
    ...relabelDependents(view, ticket, withoutDiscardedBase),
  );
  if (isDone && ticket.changedFiles > 0)
    transaction.emit({ type: "need.raised", need: { id: needId.review(id), kind: "review", ticket: id, text } });
}

function undoOfferedEvent({ person }: UndoableActionDeps, ticket: string, action: TicketAction): JournalEvent {
  return { type: "ticket.undoOffered", ticket, by: person, action };
}
