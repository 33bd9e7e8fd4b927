// What a person can do to a resting ticket and later undo, as the owner of the tickets records it.
import { withoutDiscardedBase } from "../../domain/discarded-base";
import type { Event } from "../../domain/event";
import { uncheckedEvidence } from "../../domain/evidence";
import { needId } from "../../domain/need";
import { Refusal } from "../../domain/refusal";
import { sensitiveChanges } from "../../domain/sensitive-files";
import { type Closure, isBusy, shortId, type Ticket } from "../../domain/ticket";
import { move, published } from "../../domain/ticket-events";
import { type CheckoutChange, KEEP_MS, type TicketAction, type Undoable } from "../../domain/undo";
import type { ChangedFile } from "../../domain/worktree";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import {
  closeBy,
  closing,
  give,
  inTicketTurn,
  type LandingParts,
  relabelDependents,
  resultOf,
  save,
  ticketFor,
} from "./commands";

export interface ActionParts extends LandingParts {
  person: string;
  changes: (ticket: string) => Promise<ChangedFile[] | undefined>;
}

/**
 * Records that a person has taken the commit `landed` into their checkout. That has happened whatever has become of the
 * ticket meanwhile, so with its `change` it is recorded in any case. A ticket that has newer work stays open.
 */
export function recordLanding(
  parts: ActionParts,
  name: string,
  { closure, landed, change }: { closure: Closure; landed: string; change?: CheckoutChange },
): Promise<Ticket> {
  const { id } = parts.journal.view.tickets.getByPrefix(name);
  return closeBy(parts, id, (transaction) => {
    const { view } = transaction;
    const ticket = change ? view.tickets.get(id) : ticketFor(view, id, "close");
    const last = view.undoable.latest(id)?.action;
    if (ticket.erased || (last?.kind === "landing" && last.to === change?.to)) return;
    const closes =
      !isBusy(ticket) && ticket.evidence?.commit === landed && (!ticket.closure || last?.kind === "discard");
    if (!closes && !change) throw new Refusal(`Ticket ${shortId(id)} has a newer result, so it stays open.`);
    const overridesDiscard = closes && ticket.closure && last?.kind === "discard";
    if (overridesDiscard) transaction.emit({ type: "ticket.undone", ticket: id });
    if (change)
      transaction.emit(
        offer(parts, id, { kind: "landing", ...change, worktree: (overridesDiscard ? last : ticket).worktree }),
      );
    if (closes) transaction.emit(...closing(view, ticket, { ...closure, by: parts.person }));
  });
}

export async function recordRollback(parts: ActionParts, name: string, change: CheckoutChange): Promise<void> {
  const { id } = parts.journal.view.tickets.getByPrefix(name);
  await parts.journal.commit((transaction) => transaction.emit(offer(parts, id, { kind: "rollback", ...change })));
}

export async function discard(parts: ActionParts, name: string): Promise<Ticket> {
  const { id } = parts.journal.view.tickets.getByPrefix(name);
  const commit = await inTicketTurn(parts.journal, id, () => save(parts, id));
  return closeBy(parts, id, (transaction) => {
    const ticket = ticketFor(transaction.view, id, "close");
    transaction.emit(
      offer(parts, id, { kind: "discard", wasDone: ticket.status === "done", worktree: ticket.worktree }),
      ...closing(transaction.view, ticket, { how: "discarded", commit, by: parts.person }),
    );
  });
}

/** The later results stay listed. Files that are in no result yet become one first. */
export function goBack(parts: ActionParts, name: string, result: number, isUndo = false): Promise<Ticket> {
  return inTicketTurn(parts.journal, name, (id) => saveAndGoBack(parts, id, result, isUndo));
}

async function saveAndGoBack(parts: ActionParts, id: string, result: number, isUndo: boolean): Promise<Ticket> {
  const { journal } = parts;
  const tip = await save(parts, id);
  const files = (await parts.changes(id)) ?? [];
  return journal.commit((transaction) => {
    const { view } = transaction;
    const ticket = ticketFor(view, id, "rework");
    const { base, evidence } = resultOf(view, id, result);
    if (result <= (ticket.publishing?.outdated ?? 0))
      throw new Refusal(
        "People have pushed to its pull request since that result, and going back would undo their commits.",
      );
    if (tip && ticket.base && tip !== ticket.evidence?.commit) {
      const unchecked = { ...uncheckedEvidence(tip), ...sensitiveChanges(files) };
      transaction.emit({ type: "ticket.committed", ticket: id, base: ticket.base, files, evidence: unchecked });
      if (ticket.publishing) transaction.emit(published(ticket, { tried: resultOf(view, id).id }));
    }
    transaction.emit(
      isUndo
        ? { type: "ticket.undone", ticket: id }
        : offer(parts, id, { kind: "goBack", result: resultOf(view, id).id }),
    );
    return give(transaction, id, { onto: base, backTo: evidence.commit });
  });
}

/** The latest action on a ticket or a note, or else the person's own latest, if it can still be undone. */
export function findUndoable(view: View, person: string, now: number, subject?: string): Undoable | undefined {
  const isNote = subject !== undefined && /^N\d+$/i.test(subject.trim());
  const id = isNote ? subject.trim().toUpperCase() : subject && view.tickets.getByPrefix(subject).id;
  const latest = id ? view.undoable.newestOn(id, 50) : view.undoable.newestBy(person, 50);
  // A ticket that has closed with its pull request cannot go anywhere.
  return latest.find(
    ({ at, subject: one, action }) =>
      at > now - KEEP_MS && !(action.kind === "goBack" && view.tickets.get(one).closure),
  );
}

/** Undoes all of a ticket's latest action but its change to a checkout, which the person's own process has undone. */
export async function undoAction(parts: ActionParts, id: number, ticket: string, action: TicketAction): Promise<void> {
  const { journal, branches } = parts;
  if (action.kind === "goBack") {
    await goBack(parts, ticket, action.result, true);
    return;
  }
  await inTicketTurn(journal, ticket, async () => {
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
      if (reopens) reopen(transaction, ticket, worktree, action.kind !== "discard" || action.wasDone);
    });
  });
}

function reopen(transaction: Transaction, id: string, worktree: string | null, isDone: boolean): void {
  const { view } = transaction;
  const ticket = view.tickets.get(id);
  const text = view.results.latest(id)?.summary ?? ticket.title;
  transaction.emit(
    { type: "ticket.reopened", ticket: id, worktree },
    ...move(ticket, isDone ? "reopen" : "restore"),
    ...relabelDependents(view, ticket, withoutDiscardedBase),
  );
  if (isDone && ticket.changedFiles > 0)
    transaction.emit({ type: "need.raised", need: { id: needId.review(id), kind: "review", ticket: id, text } });
}

function offer({ person }: ActionParts, ticket: string, action: TicketAction): Event {
  return { type: "ticket.undoOffered", ticket, by: person, action };
}
