import type { Branches, Span } from "../../domain/device";
import type { Errand } from "../../domain/errand";
import type { Result } from "../../domain/evidence";
import { phrasesFor } from "../../domain/phrases";
import { Refusal } from "../../domain/refusal";
import { type Closure, hostingHint, isBusy, shortId, statusAfter, type Ticket } from "../../domain/ticket";
import { move, tell } from "../../domain/ticket-events";
import type { Base } from "../../domain/worktree";
import type { Journal, Transaction } from "../../store/journal";
import type { View } from "../../store/view";

export interface LandingParts {
  journal: Journal;
  branches: Branches;
}

/** One of a ticket's results, or else its latest. */
export function resultOf(view: View, name: string, id?: number): Result {
  const ticket = view.ticketNamed(name);
  if (ticket.erased) throw new Refusal(`Ticket ${shortId(ticket.id)} has been erased.`);
  const result = id === undefined ? view.lastResult(ticket.id) : view.results.find(id);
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
  const { base, id, worktree } = ticketFor(transaction.view, name, "rework");
  if (!base || !worktree) throw new Refusal(`Ticket ${shortId(id)} has no files to check.`);
  return give(transaction, id, { onto: onto ?? base });
}

/** What came after that result stays in the branch's history. */
export function goBack(transaction: Transaction, name: string, id: number): Ticket {
  const { ticket, base, evidence } = resultOf(transaction.view, name, id);
  if (id <= (transaction.view.tickets.get(ticket).publishing?.outdated ?? 0))
    throw new Refusal(
      "People have pushed to its pull request since that result, and going back would undo their commits.",
    );
  return give(transaction, ticket, { onto: base, backTo: evidence.commit });
}

interface Closing {
  /** The ticket's commit that a person has taken. If there is newer work, the ticket stays open. */
  landed?: string;
  /** Its pull request has ended, and so needs no word of this. */
  withPull?: boolean;
  keepBranch?: boolean;
}

export async function close(
  parts: LandingParts,
  name: string,
  closure: Closure,
  { landed, withPull, keepBranch }: Closing = {},
): Promise<Ticket> {
  const { journal, branches } = parts;
  const { id } = await journal.commit((transaction) => {
    const ticket = ticketFor(transaction.view, name, "close");
    if (landed !== undefined && ticket.evidence?.commit !== landed)
      throw new Refusal(`Ticket ${shortId(ticket.id)} has a newer result, so it stays open.`);
    transaction.emit({ type: "ticket.closed", ticket: ticket.id, closure }, ...move(ticket, "close"));
    const pull = withPull ? undefined : ticket.publishing?.pull;
    const text = phrasesFor(ticket.request).leftPull(shortId(ticket.id));
    if (pull && ticket.publishing?.pushed)
      transaction.emit(...tell(ticket, { kind: "notice", text }, [{ channel: pull.channel, thread: pull.thread }]));
    return ticket;
  });
  // What cannot be deleted now shows under disk use.
  await branches.remove(id, keepBranch ? "keep" : "delete").catch(() => undefined);
  return journal.view.tickets.get(id);
}

export async function discard(parts: LandingParts, name: string): Promise<Ticket> {
  return close(parts, name, { how: "discarded", commit: await save(parts, name) });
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
  if (cache && journal.view.tickets.count("status = 'running'") > 0)
    throw new Refusal("The package cache is in use. Clean it when no ticket runs.");
  for (const name of names) {
    const { id, closure } = journal.view.ticketNamed(name);
    if (!closure) await save(parts, id);
    await branches.remove(id, closure ? "delete" : "keep");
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

function ticketFor(view: View, name: string, cause: "rework" | "close"): Ticket {
  const ticket = view.ticketNamed(name);
  if (!isBusy(ticket) && statusAfter(ticket.status, cause)) return ticket;
  const advice = ticket.closure ? `It was ${ticket.closure.how}.` : "Wait until it is done, or stop it first.";
  throw new Refusal(`Ticket ${shortId(ticket.id)} is ${ticket.status}. ${advice}${hostingHint(ticket)}`);
}
