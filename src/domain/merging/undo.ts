import * as z from "zod";
import { Note } from "../knowledge/note";

/** How long an action can be undone, and a closed ticket's commits are kept. */
export const UNDO_PERIOD_DAYS = 30;
export const UNDO_PERIOD_MS = UNDO_PERIOD_DAYS * 24 * 3_600_000;

export const LandingMethod = z.enum(["merged", "squashed", "applied"]);
export type LandingMethod = z.infer<typeof LandingMethod>;

/** What Superagent did to a checkout: the difference between two commits. Without `branch`, it changed only files. */
export const CheckoutChange = z.object({
  checkout: z.string(),
  from: z.hex(),
  to: z.hex(),
  branch: z.string().optional(),
});
export type CheckoutChange = z.infer<typeof CheckoutChange>;

/** `worktree` is where the ticket had its files before it was closed. */
const closing = { worktree: z.string().nullable() };

/** Something that a person has done to a ticket, with what it takes to undo it. */
export const TicketAction = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("landing"), ...CheckoutChange.shape, ...closing }),
  /** A landing failed, and taking its changes out also took out what had been written to its files meanwhile. */
  z.object({ kind: z.literal("rollback"), ...CheckoutChange.shape }),
  z.object({ kind: z.literal("discard"), wasDone: z.boolean(), ...closing }),
  /** `result` was the latest before the ticket went back. */
  z.object({ kind: z.literal("goBack"), result: z.number() }),
]);
export type TicketAction = z.infer<typeof TicketAction>;

export const UndoableAction = z.object({
  id: z.number(),
  at: z.number(),
  by: z.string(),
  /** The id of a ticket or a note. */
  subject: z.string(),
  /** The ticket's title, or the note's text. */
  title: z.string(),
  action: z.discriminatedUnion("kind", [...TicketAction.options, z.object({ kind: z.literal("forget"), note: Note })]),
});
export type UndoableAction = z.infer<typeof UndoableAction>;
