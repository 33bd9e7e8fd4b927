import * as z from "zod";
import { LandingMethod } from "./undo";

export const LandingRequest = z.object({
  ticket: z.string(),
  how: LandingMethod.default("merged"),
  message: z.string().optional(),
  /** Lands in the branch that is checked out, even if the ticket was made from another. */
  here: z.boolean().optional(),
  /** Lands even if the ticket's checks fail. */
  force: z.boolean().optional(),
  /** Lands even if the ticket changes what the person's git hooks run. */
  allowHooks: z.boolean().optional(),
  /** Lets the settings that the ticket changes take effect. */
  allowSettings: z.boolean().optional(),
  /** The person saw this branch of the checkout and this commit of the ticket. If either has changed, nothing lands. */
  shown: z.object({ branch: z.string().optional(), commit: z.string() }).optional(),
});
export type LandingRequest = z.infer<typeof LandingRequest>;

/** A ticket has given one of Superagent's settings this value in a file. With no value, the setting was removed. */
export interface ChangedSetting {
  file: string;
  key: string;
  value?: unknown;
}

/** Shows a person what a landing would do. */
export interface LandingPreview {
  message: string;
  /** The ticket was made from the branch `target`, and the checkout is on the branch `current`. */
  target?: string;
  current?: string;
  /** The ticket's commit includes any edits that were made by hand. */
  commit: string;
  /** These files were changed by hand since the latest result. */
  byHand: string[];
  conflicts: string[];
  hooks: string[];
  settings: ChangedSetting[];
}

/** An attempt is saved before a checkout is changed, so that after a crash the next process can finish or revert it. */
export const CheckoutAttempt = z.object({
  /** In a batch, this is the first ticket. */
  ticket: z.string(),
  purpose: z.discriminatedUnion("kind", [
    /** `landed` is the ticket's commit. */
    z.object({ kind: z.literal("land"), how: LandingMethod, landed: z.string() }),
    /** Several tickets land as one commit each. A step has no `commit` until that is made, or if it changes nothing. */
    z.object({
      kind: z.literal("batch"),
      id: z.string(),
      steps: z.array(z.object({ ticket: z.string(), landed: z.string(), commit: z.hex().optional() })),
    }),
    z.object({ kind: z.literal("undo"), id: z.number() }),
  ]),
  /** The checkout was on this branch, at `head`, when the attempt began. */
  branch: z.string().optional(),
  head: z.hex(),
  /** The snapshot is `head` plus the person's uncommitted changes at that time. */
  snapshot: z.hex(),
  /** The working files change from those of the commit `from` to those of the commit `to`. */
  from: z.hex(),
  to: z.hex(),
  movesBranch: z.boolean(),
  /** The branch moves to this commit, which is absent until it has been made. */
  commit: z.hex().optional(),
});
export type CheckoutAttempt = z.infer<typeof CheckoutAttempt>;

export function listAttemptTickets({ ticket, purpose }: CheckoutAttempt): string[] {
  return purpose.kind === "batch" ? purpose.steps.map((step) => step.ticket) : [ticket];
}
