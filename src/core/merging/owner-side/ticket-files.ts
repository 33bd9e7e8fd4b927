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

/** The rules in owner-side/ run in the process that owns the tickets, and never touch a person's checkout. */
export interface TicketFilesDeps {
  journal: Journal;
  branches: TicketBranches;
}

/** Without an `id`, returns the ticket's latest result. */
export function requireResult(view: View, idPrefix: string, id?: number): TicketResult {
  const ticket = view.tickets.getByPrefix(idPrefix);
  if (ticket.erased) throw new UserError(`Ticket ${shortId(ticket.id)} has been erased.`);
  const result = id === undefined ? view.results.latest(ticket.id) : view.results.find(id);
  if (result?.ticket === ticket.id) return result;
  throw new UserError(`Ticket ${shortId(ticket.id)} has no ${id === undefined ? "result yet" : `result ${id}`}.`);
}

export function toCommitRange({ ticket, base, evidence }: TicketResult): CommitRange {
  return { ticket, base, commit: evidence.commit };
}

/** Returns the changes of a result, by default the latest. With the result `since`, only what is new since that one. */
export function requireRange(view: View, input: { ticket: string; result?: number; since?: number }): CommitRange {
  const { ticket, result, since } = input;
  const range = toCommitRange(requireResult(view, ticket, result));
  if (since === undefined) return range;
  const { base, evidence } = requireResult(view, ticket, since);
  return { ...range, since: { base, commit: evidence.commit } };
}

/** Commits any edits made by hand, and returns the ticket's commit. The caller must hold the ticket's lock. */
export function commitIdleWorktree({ journal, branches }: TicketFilesDeps, id: string): Promise<string | undefined> {
  return branches.commitWorktree(requireIdleTicket(journal.view, id, "close").id);
}

/** Asks for the ticket's files to be checked as they are now, on the base `onto` if one is given. */
export function requestRecheck(transaction: Transaction, idPrefix: string, onto: Base | undefined): Ticket {
  const { view } = transaction;
  const { base, id, worktree, evidence, after } = requireIdleTicket(view, idPrefix, "rework");
  if (!base || !worktree) throw new UserError(`Ticket ${shortId(id)} has no files to check.`);
  const baseBeforeDiscarded = evidence?.discardedBase && after ? view.tickets.get(after).base : null;
  return requestRebase(transaction, id, { onto: onto ?? baseBeforeDiscarded ?? base });
}

const ticketMutexes = new WeakMap<View, Map<string, ReturnType<typeof createMutex>>>();

/** Commands that commit, remove or restore an idle ticket's files, or that set the ticket to work, must not overlap. */
export function withTicketLock<T>({ view }: Journal, idPrefix: string, work: (id: string) => Promise<T>): Promise<T> {
  const { id } = view.tickets.getByPrefix(idPrefix);
  const mutexes = ticketMutexes.get(view) ?? new Map<string, ReturnType<typeof createMutex>>();
  const mutex = mutexes.get(id) ?? createMutex();
  ticketMutexes.set(view, mutexes.set(id, mutex));
  return mutex(() => work(id));
}

export function requestRebase(transaction: Transaction, id: string, request: Omit<RebaseRequest, "id">): Ticket {
  const ticket = requireIdleTicket(transaction.view, id, "rework");
  transaction.emit(
    { type: "ticket.errandGiven", ticket: id, errand: { id: (ticket.errand?.id ?? 0) + 1, ...request } },
    ...moveTicket(ticket, "rework"),
  );
  return transaction.view.tickets.get(id);
}

export function requireIdleTicket(view: View, idPrefix: string, cause: "rework" | "close"): Ticket {
  const ticket = view.tickets.getByPrefix(idPrefix);
  if (!isBusy(ticket) && getNextStatus(ticket.status, cause)) return ticket;
  const advice = ticket.closure ? `It was ${ticket.closure.how}.` : "Wait until it is done, or stop it first.";
  throw new UserError(`Ticket ${shortId(ticket.id)} is ${ticket.status}. ${advice}${getHostingHint(ticket)}`);
}
