import * as z from "zod";
import { Note } from "../knowledge/note";

/** An action can be undone, and a closed ticket's commits are kept, for this long. */
export const UNDO_PERIOD_DAYS = 30;
export const UNDO_PERIOD_MS = UNDO_PERIOD_DAYS * 24 * 3_600_000;

export const LandingMethod = z.enum(["merged", "squashed", "applied"]);
export type LandingMethod = z.infer<typeof LandingMethod>;

/** Superagent changed a checkout from one commit to another. Without `branch`, it changed only the working files. */
export const CheckoutChange = z.object({
  checkout: z.string(),
  from: z.hex(),
  to: z.hex(),
  branch: z.string().optional(),
});
export type CheckoutChange = z.infer<typeof CheckoutChange>;

/** `worktree` is where the ticket had its files before it was closed. */
const closing = { worktree: z.string().nullable() };

/** Records what a person has done to a ticket, with all that is needed to undo it. */
export const TicketAction = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("landing"), ...CheckoutChange.shape, ...closing }),
  /** A landing failed, and reverting it also removed what had been written to the same files in the meantime. */
  z.object({ kind: z.literal("rollback"), ...CheckoutChange.shape }),
  z.object({ kind: z.literal("discard"), wasDone: z.boolean(), ...closing }),
  /** `result` is the id of the latest result before the ticket went back. */
  z.object({ kind: z.literal("goBack"), result: z.number() }),
]);
export type TicketAction = z.infer<typeof TicketAction>;

export const UndoableAction = z.object({
  id: z.number(),
  at: z.number(),
  by: z.string(),
  /** The subject is the id of a ticket or a note, and `title` is that ticket's title or that note's text. */
  subject: z.string(),
  title: z.string(),
  action: z.discriminatedUnion("kind", [...TicketAction.options, z.object({ kind: z.literal("forget"), note: Note })]),
});
export type UndoableAction = z.infer<typeof UndoableAction>;
