import type { Branches, Span } from "../../domain/device";
import { restsOn, withDiscardedBase, withoutDiscardedBase } from "../../domain/discarded-base";
import type { Errand } from "../../domain/errand";
import type { Event } from "../../domain/event";
import type { FullEvidence, Result } from "../../domain/evidence";
import { phrasesFor } from "../../domain/phrases";
import { Refusal } from "../../domain/refusal";
import { type Closure, hostingHint, isBusy, shortId, statusAfter, type Ticket } from "../../domain/ticket";
import { move, tell } from "../../domain/ticket-events";
import { turns } from "../../domain/turns";
import type { Base } from "../../domain/worktree";
import type { Journal, Transaction } from "../../store/journal";
import type { View } from "../../store/view";

export interface LandingParts {
  journal: Journal;
  branches: Branches;
}

/** One of a ticket's results, or else its latest. */
export function resultOf(view: View, name: string, id?: number): Result {
  const ticket = view.tickets.getByPrefix(name);
  if (ticket.erased) throw new Refusal(`Ticket ${shortId(ticket.id)} has been erased.`);
  const result = id === undefined ? view.results.latest(ticket.id) : view.results.find(id);
  if (result?.ticket === ticket.id) return result;
  throw new Refusal(`Ticket ${shortId(ticket.id)} has no ${id === undefined ? "result yet" : `result ${id}`}.`);
}

export function spanOf({ ticket, base, evidence }: Result): Span {
  return { ticket, base, commit: evidence.commit };
}

export function save({ journal, branches }: LandingParts, name: string): Promise<string | undefined> {
  return branches.save(ticketFor(journal.view, name, "close").id);
}

/** Checks the files as they are now, on the base `onto` if there is one. */
export function update(transaction: Transaction, name: string, onto: Base | undefined): Ticket {
  const { view } = transaction;
  const { base, id, worktree, evidence, after } = ticketFor(view, name, "rework");
  if (!base || !worktree) throw new Refusal(`Ticket ${shortId(id)} has no files to check.`);
  const withoutDiscarded = evidence?.discardedBase && after ? view.tickets.get(after).base : null;
  return give(transaction, id, { onto: onto ?? withoutDiscarded ?? base });
}

export interface Closing {
  /** Its pull request has ended, and so needs no word of this. */
  withPull?: boolean;
  keepBranch?: boolean;
}

const ticketTurns = new WeakMap<View, Map<string, ReturnType<typeof turns>>>();

/** Commands that save, remove or restore a resting ticket's files, or that set it to work on them, must not overlap. */
export function inTicketTurn<T>({ view }: Journal, name: string, work: (id: string) => Promise<T>): Promise<T> {
  const { id } = view.tickets.getByPrefix(name);
  const all = ticketTurns.get(view) ?? new Map<string, ReturnType<typeof turns>>();
  const inTurn = all.get(id) ?? turns();
  ticketTurns.set(view, all.set(id, inTurn));
  return inTurn(() => work(id));
}

/** Closes a ticket in a way that cannot be undone. */
export function close(parts: LandingParts, name: string, closure: Closure, how: Closing = {}): Promise<Ticket> {
  const { id } = parts.journal.view.tickets.getByPrefix(name);
  const decide = (transaction: Transaction): void =>
    transaction.emit(...closing(transaction.view, ticketFor(transaction.view, id, "close"), closure, how));
  return closeBy(parts, id, decide, how);
}

/** Commits a decision, and removes the ticket's worktree if that has closed it. */
export function closeBy(
  { journal, branches }: LandingParts,
  id: string,
  decide: (transaction: Transaction) => void,
  { keepBranch }: Closing = {},
): Promise<Ticket> {
  return inTicketTurn(journal, id, async () => {
    await journal.commit(decide);
    const ticket = journal.view.tickets.get(id);
    // What cannot be deleted now shows under disk use.
    if (ticket.closure && !ticket.erased)
      await branches.remove(id, keepBranch ? "keep" : "archive").catch(() => undefined);
    return ticket;
  });
}

export function closing(view: View, ticket: Ticket, closure: Closure, { withPull }: Closing = {}): Event[] {
  const pull = withPull || !ticket.publishing?.pushed ? undefined : ticket.publishing.pull;
  const text = phrasesFor(ticket.request).leftPull(shortId(ticket.id));
  const isDiscarded = closure.how === "discarded";
  return [
    { type: "ticket.closed", ticket: ticket.id, closure },
    ...move(ticket, "close"),
    ...(pull ? tell(ticket, { kind: "notice", text }, [{ channel: pull.channel, thread: pull.thread }]) : []),
    ...relabelDependents(view, ticket, (evidence) =>
      isDiscarded ? withDiscardedBase(evidence, ticket.id) : withoutDiscardedBase(evidence),
    ),
  ];
}

/** The open tickets whose files include this one's changes. */
export function dependentsOf(view: View, ticket: Ticket): Ticket[] {
  return view.tickets.openAfter(ticket.id).filter((later) => restsOn(later, later.base, ticket));
}

export function relabelDependents(
  view: View,
  ticket: Ticket,
  change: (evidence: FullEvidence) => FullEvidence,
): Event[] {
  return dependentsOf(view, ticket).flatMap(({ id }): Event[] => {
    const before = view.results.latest(id)?.evidence;
    const evidence = before && change(before);
    const differs = evidence && Boolean(evidence.discardedBase) !== Boolean(before.discardedBase);
    return differs ? [{ type: "ticket.relabelled", ticket: id, evidence }] : [];
  });
}

export async function diskUse({
  journal,
  branches,
}: LandingParts): Promise<{ tickets: (Pick<Ticket, "id" | "title" | "status"> & { bytes: number })[]; cache: number }> {
  const { tickets, cache } = await branches.usage();
  const rows = Object.entries(tickets).flatMap(([id, bytes]) => {
    const ticket = journal.view.tickets.find(id);
    return ticket ? [{ id, title: ticket.title, status: ticket.status, bytes }] : [];
  });
  return { tickets: rows.sort((a, b) => b.bytes - a.bytes), cache };
}

/** An open ticket keeps its branch, with all that was in its worktree. */
export async function cleanUp(parts: LandingParts, names: string[], cache: boolean): Promise<void> {
  const { journal, branches } = parts;
  if (cache && journal.view.tickets.countWithStatus("running") > 0)
    throw new Refusal("The package cache is in use. Clean it when no ticket runs.");
  for (const name of names) {
    await inTicketTurn(journal, name, async () => {
      const { id, closure, erased } = journal.view.tickets.getByPrefix(name);
      if (!closure) await save(parts, id);
      await branches.remove(id, erased ? "delete" : closure ? "archive" : "keep");
    });
  }
  if (cache) await branches.clearCache();
}

export function give(transaction: Transaction, id: string, errand: Omit<Errand, "id">): Ticket {
  const ticket = ticketFor(transaction.view, id, "rework");
  transaction.emit(
    { type: "ticket.errandGiven", ticket: id, errand: { id: (ticket.errand?.id ?? 0) + 1, ...errand } },
    ...move(ticket, "rework"),
  );
  return transaction.view.tickets.get(id);
}

export function ticketFor(view: View, name: string, cause: "rework" | "close"): Ticket {
  const ticket = view.tickets.getByPrefix(name);
  if (!isBusy(ticket) && statusAfter(ticket.status, cause)) return ticket;
  const advice = ticket.closure ? `It was ${ticket.closure.how}.` : "Wait until it is done, or stop it first.";
  throw new Refusal(`Ticket ${shortId(ticket.id)} is ${ticket.status}. ${advice}${hostingHint(ticket)}`);
}
