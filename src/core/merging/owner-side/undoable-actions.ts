// Records what a person can do to an idle ticket and later undo: land it, discard it, or go back to an earlier result.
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
import { createUncheckedEvidence } from "../../../domain/verification/evidence";
import { findSensitiveChanges } from "../../../domain/verification/sensitive-files";
import { UserError } from "../../../lib/errors";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";
import { closingEvents, commitAndRemoveWorktree, relabelDependents, removeIfClosed } from "./close";
import { moveTip } from "./queue/entries";
import {
  commitIdleWorktree,
  requestRebase,
  requireIdleTicket,
  requireResult,
  type TicketFilesDeps,
  withTicketLock,
} from "./ticket-files";

export interface ActionDeps extends TicketFilesDeps {
  person: string;
  listChangedFiles: (ticket: string) => Promise<ChangedFile[] | undefined>;
}

/** A person has taken the ticket's commit `landed` into their checkout. */
interface LandingToRecord {
  closure: TicketClosure;
  landed: string;
  change?: CheckoutChange;
}

export function recordLanding(deps: ActionDeps, idPrefix: string, landing: LandingToRecord): Promise<Ticket> {
  const { id } = deps.journal.view.tickets.getByPrefix(idPrefix);
  return commitAndRemoveWorktree(deps, id, (transaction) => emitLanding(deps, transaction, id, landing));
}

/** Records several landings in one record, so that no crash leaves a part of them in the merge queue. */
export async function recordLandings(
  deps: ActionDeps,
  landings: (LandingToRecord & { ticket: string })[],
): Promise<void> {
  await deps.journal.commit((transaction) => {
    for (const { ticket, ...landing } of landings)
      emitLanding(deps, transaction, transaction.view.tickets.getByPrefix(ticket).id, landing);
  });
  for (const { ticket } of landings) await withTicketLock(deps.journal, ticket, (id) => removeIfClosed(deps, id));
}

/**
 * A `change` has already happened in the checkout, so it is recorded whatever has become of the ticket meanwhile.
 * A ticket that has newer work stays open.
 */
function emitLanding(deps: ActionDeps, { view, emit }: Transaction, id: string, landing: LandingToRecord): void {
  const { closure, landed, change } = landing;
  const ticket = change ? view.tickets.get(id) : requireIdleTicket(view, id, "close");
  const last = view.undoable.latest(id)?.action;
  // A process that recovers an interrupted landing may report the same landing again.
  if (ticket.erased || (last?.kind === "landing" && last.to === change?.to)) return;
  const closes = !isBusy(ticket) && ticket.evidence?.commit === landed && (!ticket.closure || last?.kind === "discard");
  if (!closes && !change) throw new UserError(`Ticket ${shortId(id)} has a newer result, so it stays open.`);
  // If the ticket was discarded while it was landing, the landing wins.
  const overridesDiscard = closes && ticket.closure && last?.kind === "discard";
  if (overridesDiscard) emit({ type: "ticket.undone", ticket: id });
  const { worktree } = overridesDiscard ? last : ticket;
  if (change) emit(offerUndo(deps, id, { kind: "landing", ...change, worktree }));
  if (closes) emit(...closingEvents(view, ticket, { ...closure, by: deps.person }));
  if (change?.branch) emit(...moveTip(view, { checkout: change.checkout, branch: change.branch }, change.to));
}

export async function recordRollback(deps: ActionDeps, idPrefix: string, change: CheckoutChange): Promise<void> {
  const { id } = deps.journal.view.tickets.getByPrefix(idPrefix);
  await deps.journal.commit((transaction) => transaction.emit(offerUndo(deps, id, { kind: "rollback", ...change })));
}

export async function discardTicket(deps: ActionDeps, idPrefix: string): Promise<Ticket> {
  const { id } = deps.journal.view.tickets.getByPrefix(idPrefix);
  const commit = await withTicketLock(deps.journal, id, () => commitIdleWorktree(deps, id));
  return commitAndRemoveWorktree(deps, id, (transaction) => {
    const ticket = requireIdleTicket(transaction.view, id, "close");
    transaction.emit(
      offerUndo(deps, id, { kind: "discard", wasDone: ticket.status === "done", worktree: ticket.worktree }),
      ...closingEvents(transaction.view, ticket, { how: "discarded", commit, by: deps.person }),
    );
  });
}

/** The later results stay listed. Edits that are in no result yet first become a result of their own. */
export function goBackToResult(deps: ActionDeps, idPrefix: string, result: number, isUndo = false): Promise<Ticket> {
  return withTicketLock(deps.journal, idPrefix, (id) => saveAndGoBack(deps, id, result, isUndo));
}

async function saveAndGoBack(deps: ActionDeps, id: string, result: number, isUndo: boolean): Promise<Ticket> {
  const { journal } = deps;
  const tip = await commitIdleWorktree(deps, id);
  const files = (await deps.listChangedFiles(id)) ?? [];
  return journal.commit((transaction) => {
    const { view } = transaction;
    const ticket = requireIdleTicket(view, id, "rework");
    const { base, evidence } = requireResult(view, id, result);
    if (result <= (ticket.publishing?.outdated ?? 0))
      throw new UserError(
        "People have pushed to the ticket's pull request since that result, and going back would undo their commits.",
      );
    if (tip && ticket.base && tip !== ticket.evidence?.commit) {
      const unchecked = { ...createUncheckedEvidence(tip), ...findSensitiveChanges(files) };
      transaction.emit({ type: "ticket.committed", ticket: id, base: ticket.base, files, evidence: unchecked });
      if (ticket.publishing) transaction.emit(updatePublishing(ticket, { tried: requireResult(view, id).id }));
    }
    if (isUndo) transaction.emit({ type: "ticket.undone", ticket: id });
    else transaction.emit(offerUndo(deps, id, { kind: "goBack", result: requireResult(view, id).id }));
    return requestRebase(transaction, id, { onto: base, backTo: evidence.commit });
  });
}

/** Finds the latest action that can still be undone: on the ticket or note `subject`, or else by the person. */
export function findUndoable(view: View, person: string, now: number, subject?: string): UndoableAction | undefined {
  const isNote = subject !== undefined && /^N\d+$/i.test(subject.trim());
  const id = isNote ? subject.trim().toUpperCase() : subject && view.tickets.getByPrefix(subject).id;
  const latest = id ? view.undoable.newestOn(id, 50) : view.undoable.newestBy(person, 50);
  const recent = latest.filter(({ at }) => at > now - UNDO_PERIOD_MS);
  // Going back cannot be undone once the ticket has closed, as it does with its pull request.
  return recent.find(({ action, subject }) => !(action.kind === "goBack" && view.tickets.get(subject).closure));
}

/** Undoes a ticket's latest action in the store. The person's own process has undone any change to a checkout. */
export async function undoAction(deps: ActionDeps, id: number, ticket: string, action: TicketAction): Promise<void> {
  const { journal, branches } = deps;
  if (action.kind === "goBack") {
    await goBackToResult(deps, ticket, action.result, true);
    return;
  }
  await withTicketLock(journal, ticket, async () => {
    const reopens = wasClosedBy(action, journal.view.tickets.get(ticket));
    const worktree = action.kind === "rollback" ? null : action.worktree;
    if (reopens && worktree)
      await branches.restore(ticket).catch((error: unknown) => {
        // A landing is out of the checkout by now, so its ticket must reopen even if its device is offline.
        if (action.kind === "discard") throw error;
      });
    await journal.commit((transaction) => {
      if (transaction.view.undoable.latest(ticket)?.id !== id) return;
      transaction.emit({ type: "ticket.undone", ticket });
      if (reopens) reopenTicket(transaction, ticket, worktree, action.kind !== "discard" || action.wasDone);
    });
  });
}

function wasClosedBy(action: TicketAction, { closure }: Ticket): boolean {
  if (!closure) return false;
  if (closure.how === "discarded") return action.kind === "discard";
  return action.kind === "landing" && (closure.commit ?? action.to) === action.to;
}

function reopenTicket(transaction: Transaction, id: string, worktree: string | null, isDone: boolean): void {
  const { view } = transaction;
  const ticket = view.tickets.get(id);
  const text = view.results.latest(id)?.summary ?? ticket.title;
  transaction.emit(
    { type: "ticket.reopened", ticket: id, worktree },
    ...moveTicket(ticket, isDone ? "reopen" : "restore"),
    ...relabelDependents(view, ticket, false),
  );
  if (isDone && ticket.changedFiles > 0)
    transaction.emit({ type: "need.raised", need: { id: needId.review(id), kind: "review", ticket: id, text } });
}

function offerUndo({ person }: ActionDeps, ticket: string, action: TicketAction): JournalEvent {
  return { type: "ticket.undoOffered", ticket, by: person, action };
}
