import * as z from "zod";
import { LandingMethod } from "./undo";

export const LandingRequest = z.object({
  ticket: z.string(),
  how: LandingMethod.default("merged"),
  message: z.string().optional(),
  /** Into the branch that is checked out, whichever the ticket was made from. */
  here: z.boolean().optional(),
  /** Also if its checks fail. */
  force: z.boolean().optional(),
  /** Also if it changes what the person's git hooks run. */
  allowHooks: z.boolean().optional(),
  /** The settings that it changes take effect. */
  allowSettings: z.boolean().optional(),
  /** The checkout's branch and the ticket's commit, as the person saw them. If either has changed, nothing lands. */
  shown: z.object({ branch: z.string().optional(), commit: z.string() }).optional(),
});
export type LandingRequest = z.infer<typeof LandingRequest>;

/** One of Superagent's settings, with the value that a ticket has given it in a file. No value means that it was removed. */
export interface ChangedSetting {
  file: string;
  key: string;
  value?: unknown;
}

/** What a landing would do unless a person changes it. */
export interface LandingPreview {
  message: string;
  /** The ticket's branch, and the checkout's. */
  target?: string;
  current?: string;
  /** The ticket's commit, with any edits that were made by hand. */
  commit: string;
  /** Files that were changed by hand since the latest result. */
  byHand: string[];
  /** Files in which it conflicts with the checkout's branch. */
  conflicts: string[];
  hooks: string[];
  settings: ChangedSetting[];
}

/** A change to a checkout, noted there before it begins, so that the next process can finish it or take it back. */
export const CheckoutAttempt = z.object({
  ticket: z.string(),
  purpose: z.discriminatedUnion("kind", [
    /** `landed` is the ticket's commit. */
    z.object({ kind: z.literal("land"), how: LandingMethod, landed: z.string() }),
    z.object({ kind: z.literal("undo"), id: z.number() }),
  ]),
  /** The checkout's branch and commit when it began. */
  branch: z.string().optional(),
  head: z.hex(),
  /** `head` with the person's uncommitted changes then. */
  snapshot: z.hex(),
  /** The files change from those of one commit to those of the other. */
  from: z.hex(),
  to: z.hex(),
  movesBranch: z.boolean(),
  /** Where the branch moves to, once that is known. */
  commit: z.hex().optional(),
});
export type CheckoutAttempt = z.infer<typeof CheckoutAttempt>;
