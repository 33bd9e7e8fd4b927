import type { RebaseRequest } from "../../../domain/tickets/rebase-request";
import { getNextStatus } from "../../../domain/tickets/status";
import { getHostingHint, isBusy, shortId, type Ticket } from "../../../domain/tickets/ticket";
import { moveTicket } from "../../../domain/tickets/ticket-events";
import type { Base, CommitRange } from "../../../domain/tickets/worktree";
import type { TicketResult } from "../../../domain/verification/evidence";
import { UserError } from "../../../lib/errors";
import { createMutex } from "../../../lib/mutex";
import type { TicketBranches } from "../../../ports/worktree-host";
import type { Journal, Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";

export interface TicketFilesDeps {
  journal: Journal;
  branches: TicketBranches;
}

/** One of a ticket's results, or else its latest. */
export function requireResult(view: View, name: string, id?: number): TicketResult {
  const ticket = view.tickets.getByPrefix(name);
  if (ticket.erased) throw new UserError(`Ticket ${shortId(ticket.id)} has been erased.`);
  const result = id === undefined ? view.results.latest(ticket.id) : view.results.find(id);
  if (result?.ticket === ticket.id) return result;
  throw new UserError(`Ticket ${shortId(ticket.id)} has no ${id === undefined ? "result yet" : `result ${id}`}.`);
}

export function toCommitRange({ ticket, base, evidence }: TicketResult): CommitRange {
  return { ticket, base, commit: evidence.commit };
}

export function commitIdleWorktree({ journal, branches }: TicketFilesDeps, name: string): Promise<string | undefined> {
  return branches.commitWorktree(requireIdleTicket(journal.view, name, "close").id);
}

/** Checks the files as they are now, on the base `onto` if there is one. */
export function requestRecheck(transaction: Transaction, name: string, onto: Base | undefined): Ticket {
  const { view } = transaction;
  const { base, id, worktree, evidence, after } = requireIdleTicket(view, name, "rework");
  if (!base || !worktree) throw new UserError(`Ticket ${shortId(id)} has no files to check.`);
  const withoutDiscarded = evidence?.discardedBase && after ? view.tickets.get(after).base : null;
  return requestRebase(transaction, id, { onto: onto ?? withoutDiscarded ?? base });
}

const ticketMutexes = new WeakMap<View, Map<string, ReturnType<typeof createMutex>>>();

/** Commands that save, remove or restore a resting ticket's files, or that set it to work on them, must not overlap. */
export function withTicketLock<T>({ view }: Journal, name: string, work: (id: string) => Promise<T>): Promise<T> {
  const { id } = view.tickets.getByPrefix(name);
  const all = ticketMutexes.get(view) ?? new Map<string, ReturnType<typeof createMutex>>();
  const inTurn = all.get(id) ?? createMutex();
  ticketMutexes.set(view, all.set(id, inTurn));
  return inTurn(() => work(id));
}

export function requestRebase(transaction: Transaction, id: string, errand: Omit<RebaseRequest, "id">): Ticket {
  const ticket = requireIdleTicket(transaction.view, id, "rework");
  transaction.emit(
    { type: "ticket.errandGiven", ticket: id, errand: { id: (ticket.errand?.id ?? 0) + 1, ...errand } },
    ...moveTicket(ticket, "rework"),
  );
  return transaction.view.tickets.get(id);
}

export function requireIdleTicket(view: View, name: string, cause: "rework" | "close"): Ticket {
  const ticket = view.tickets.getByPrefix(name);
  if (!isBusy(ticket) && getNextStatus(ticket.status, cause)) return ticket;
  const advice = ticket.closure ? `It was ${ticket.closure.how}.` : "Wait until it is done, or stop it first.";
  throw new UserError(`Ticket ${shortId(ticket.id)} is ${ticket.status}. ${advice}${getHostingHint(ticket)}`);
}
