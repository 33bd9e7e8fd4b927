import type { CheckedBatch, LandingTarget, MergeQueueStatus, QueuedLanding } from "../../../domain/merging/queue";
import type { CheckoutChange, UndoableAction } from "../../../domain/merging/undo";
import type { Ticket, TicketClosure } from "../../../domain/tickets/ticket";
import type { Base } from "../../../domain/tickets/worktree";
import type { TicketResult } from "../../../domain/verification/evidence";
import type { PersonCheckout } from "../../../ports/checkout";

/**
 * The rules in client-side/ run in the person's own process, which has their checkout and their environment for hooks
 * and signing. This client makes their API calls to the process that owns the tickets (owner-side/).
 */
export interface OwnerClient {
  getTicket(idPrefix: string): Promise<Ticket>;
  listResults(ticket: string): Promise<TicketResult[]>;
  countMessages(ticket: string): Promise<number>;
  /** Commits any edits that were made by hand, and returns the ticket's commit. */
  commitWorktree(ticket: string): Promise<string | undefined>;
  /** Brings the ticket's latest result and its `commit` into this clone, if another clone has them. */
  fetchCommits(ticket: string, commit: string): Promise<void>;
  /** Asks for the ticket to be moved onto a base and checked there. */
  requestRebase(ticket: Ticket, onto: Extract<Base, { kind: "commit" }>): Promise<void>;
  waitUntilIdle(ticket: string, signal: AbortSignal): Promise<Ticket>;
  /** Refuses if another checkout is landing the ticket, or if `commit` is no longer its finished result. */
  claimLanding(ticket: string, commit: string): Promise<unknown>;
  releaseClaim(ticket: string): Promise<unknown>;
  recordLanding(ticket: string, closure: TicketClosure, landed: string, change: CheckoutChange): Promise<Ticket>;
  recordRollback(ticket: string, change: CheckoutChange): Promise<unknown>;
  /** Finds the latest action on a ticket or a note. Without a `subject`, finds the person's own latest action. */
  findUndoable(subject?: string): Promise<UndoableAction | null>;
  /** Undoes an action in the store, and not in the checkout. Does nothing if the action is undone already. */
  recordUndo(id: number): Promise<unknown>;

  // The rest are for this checkout's part of the merge queue, and core/merging/queue-api.ts describes them.
  enqueue(landings: Omit<QueuedLanding, "by">[], head: string, immediately: boolean): Promise<QueueingOutcome>;
  readQueue(): Promise<MergeQueueStatus>;
  /** `tickets` are the entries that were last told of another tip. */
  reportTip(target: LandingTarget, head: string, tickets: string[]): Promise<unknown>;
  holdLandings(tickets: string[], reason: string | null): Promise<unknown>;
  dequeue(tickets: string[], reason: string): Promise<unknown>;
  /** Brings the batch's trees, and its tickets' commits, into this clone if another clone has them. */
  fetchBatch(id: CheckedBatch["id"]): Promise<void>;
  claimBatch(id: CheckedBatch["id"]): Promise<unknown>;
  refuseBatch(id: CheckedBatch["id"], reason: string): Promise<unknown>;
  recordBatch(
    landings: { ticket: string; closure: TicketClosure; landed: string; change: CheckoutChange }[],
  ): Promise<unknown>;
}

export interface TicketRefusal {
  ticket: string;
  reason: string;
}

export interface QueueingOutcome {
  queued: string[];
  refused: TicketRefusal[];
}

/** `waiting` is for the checkout's lock, and `updating` for the checks. A `note` is shown along with the outcome. */
export type LandingProgress = { kind: "waiting" | "updating" } | { kind: "note"; text: string };

export interface LandingDeps {
  owner: OwnerClient;
  checkout: PersonCheckout;
  report: (progress: LandingProgress) => void;
  signal: AbortSignal;
}
