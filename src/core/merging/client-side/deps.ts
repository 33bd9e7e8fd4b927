import type { CheckoutChange, UndoableAction } from "../../../domain/merging/undo";
import type { Ticket, TicketClosure } from "../../../domain/tickets/ticket";
import type { Base } from "../../../domain/tickets/worktree";
import type { TicketResult } from "../../../domain/verification/evidence";
import type { PersonCheckout } from "../../../ports/checkout";

/** What the person's own process asks of the process that owns the tickets. */
export interface OwnerClient {
  getTicket(name: string): Promise<Ticket>;
  listResults(ticket: string): Promise<TicketResult[]>;
  countMessages(ticket: string): Promise<number>;
  /** Commits any edits that were made by hand, and returns the ticket's commit. */
  commitWorktree(ticket: string): Promise<string | undefined>;
  /** Brings the ticket's latest result and its `commit` into this clone, if another clone has them. */
  fetchCommits(ticket: string, commit: string): Promise<void>;
  /** Has the ticket moved onto a base and checked there. */
  requestRebase(ticket: Ticket, onto: Extract<Base, { kind: "commit" }>): Promise<void>;
  waitUntilIdle(ticket: string, signal: AbortSignal): Promise<Ticket>;
  /** Refuses if another checkout is landing the ticket, or if `commit` is no longer its finished result. */
  claimLanding(ticket: string, commit: string): Promise<unknown>;
  releaseClaim(ticket: string): Promise<unknown>;
  recordLanding(ticket: string, closure: TicketClosure, landed: string, change: CheckoutChange): Promise<Ticket>;
  recordRollback(ticket: string, change: CheckoutChange): Promise<unknown>;
  /** The latest action on a ticket or a note, or else the person's own latest. */
  findUndoable(subject?: string): Promise<UndoableAction | null>;
  /** Undoes all of an action but its change to the checkout. Does nothing if it has been undone. */
  recordUndo(id: number): Promise<unknown>;
}

/** `note` is something that the person should know beside the outcome. */
export type LandingProgress = { kind: "waiting" | "updating" } | { kind: "note"; text: string };

export interface LandingDeps {
  owner: OwnerClient;
  checkout: PersonCheckout;
  report: (progress: LandingProgress) => void;
  signal: AbortSignal;
}
