import * as z from "zod";
import { Base, ChangedFile } from "./worktree";

/** What a shell exits with when it cannot run a program. */
export const NOT_RUN = [126, 127];

/** A command that the runtime ran to judge a result. */
export const Check = z.object({
  /**
   * - `markers`: looks for a merge's conflict markers.
   * - `verify`: a person's command, and `base` the same one on the ticket's base.
   * - `reproduce`: the Worker's reproduction, and `before` the same one on the files as they were then.
   * - `check`: the Worker's own command.
   */
  role: z.enum(["markers", "setUp", "verify", "base", "reproduce", "before", "check"]),
  command: z.string(),
  /** Null if a person did not allow it to run. */
  exitCode: z.number().nullable(),
});
export type Check = z.infer<typeof Check>;

/** `text` is what it printed. */
export const CheckRun = Check.extend({ text: z.string() });
export type CheckRun = z.infer<typeof CheckRun>;

/** What the runtime saw of one commit. Nothing that a model says is in it. */
export const Evidence = z.object({
  label: z.enum(["verified", "checked", "failing", "unchecked"]),
  proven: z.boolean(),
  /** It is failing only by verify commands that fail on the base too. */
  failsOnBase: z.boolean(),
  /** Files of the reproduction that have changed since it failed. */
  altered: z.array(z.string()),
  commit: z.string(),
  checks: z.array(Check),
});
export type Evidence = z.infer<typeof Evidence>;

export const FullEvidence = Evidence.extend({ checks: z.array(CheckRun) });
export type FullEvidence = z.infer<typeof FullEvidence>;

/** A command that failed on `tree`, in which `files` differed from the base. */
export const Reproduction = z.object({ command: z.string(), tree: z.string(), files: z.array(z.string()) });
export type Reproduction = z.infer<typeof Reproduction>;

/** One state of a ticket's files that was delivered. */
export const Result = z.object({
  id: z.number(),
  ticket: z.string(),
  at: z.number(),
  summary: z.string().optional(),
  details: z.string().optional(),
  base: Base,
  files: z.array(ChangedFile),
  evidence: FullEvidence,
});
export type Result = z.infer<typeof Result>;

export function withoutOutput(evidence: FullEvidence): Evidence {
  return Evidence.parse(evidence);
}

/** Whether its checks fail through the ticket's own changes. */
export function breaksChecks(evidence: Evidence | null): boolean {
  return evidence?.label === "failing" && !evidence.failsOnBase;
}
