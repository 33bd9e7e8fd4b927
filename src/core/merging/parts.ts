import type { Result } from "../../domain/evidence";
import type { PersonCheckout } from "../../domain/landing";
import type { Closure, Ticket } from "../../domain/ticket";
import type { CheckoutChange, Undoable } from "../../domain/undo";
import type { Base } from "../../domain/worktree";

/** What the person's own process asks of the process that owns the tickets. */
export interface TicketOwner {
  ticket(name: string): Promise<Ticket>;
  results(ticket: string): Promise<Result[]>;
  countMessages(ticket: string): Promise<number>;
  /** Commits any edits that were made by hand, and returns the ticket's commit. */
  save(ticket: string): Promise<string | undefined>;
  /** Brings the ticket's latest result and its `commit` into this clone, if another clone has them. */
  fetch(ticket: string, commit: string): Promise<void>;
  /** Has the ticket moved onto a base and checked there. */
  update(ticket: Ticket, onto: Extract<Base, { kind: "commit" }>): Promise<void>;
  atRest(ticket: string, signal: AbortSignal): Promise<Ticket>;
  /** Refuses if another checkout is landing the ticket, or if `commit` is no longer its finished result. */
  claim(ticket: string, commit: string): Promise<unknown>;
  release(ticket: string): Promise<unknown>;
  close(ticket: string, closure: Closure, landed: string, change: CheckoutChange): Promise<Ticket>;
  recordRollback(ticket: string, change: CheckoutChange): Promise<unknown>;
  /** The latest action on a ticket or a note, or else the person's own latest. */
  undoable(subject?: string): Promise<Undoable | null>;
  /** Undoes all of an action but its change to the checkout. Does nothing if it has been undone. */
  undo(id: number): Promise<unknown>;
}

/** `note` is something that the person should know beside the outcome. */
export type Progress = { kind: "waiting" | "updating" } | { kind: "note"; text: string };

export interface MergingParts {
  owner: TicketOwner;
  checkout: PersonCheckout;
  report: (progress: Progress) => void;
  signal: AbortSignal;
}
