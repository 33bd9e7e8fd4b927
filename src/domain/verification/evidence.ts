import * as z from "zod";
import { Base, ChangedFile } from "../tickets/worktree";

/** What a shell exits with when it cannot run a program. */
export const CANNOT_RUN_EXIT_CODES = [126, 127];

const MAX_NAMES = 50;

/** How many tests or files there are, and the first of them. */
export const NameList = z.object({ count: z.number(), names: z.array(z.string()) });
export type NameList = z.infer<typeof NameList>;

/** Undefined if there are none. */
export function toNameList(all: string[]): NameList | undefined {
  const names = [...new Set(all)];
  return names.length > 0 ? { count: names.length, names: names.slice(0, MAX_NAMES) } : undefined;
}

export const TestCounts = z.object({ passed: z.number(), failed: z.number(), skipped: z.number() });
export type TestCounts = z.infer<typeof TestCounts>;

/** A command that the runtime ran to judge a result. */
export const Check = z.object({
  /**
   * - `markers`: looks for a merge's conflict markers.
   * - `verify`: a person's command, and `base` the same one on the ticket's base.
   * - `reproduce`: the Worker's reproduction.
   * - `before`: the reproduction on the files as they were then, or a verify command on the base with the new tests.
   * - `check`: the Worker's own command.
   */
  role: z.enum(["markers", "setUp", "verify", "base", "reproduce", "before", "check"]),
  command: z.string(),
  /** Null if a person did not allow it to run. */
  exitCode: z.number().nullable(),
  /** Absent if its tests could not be read, so that its exit code decides. */
  tests: TestCounts.optional(),
});
export type Check = z.infer<typeof Check>;

/** `text` is what it printed. */
export const CheckWithOutput = Check.extend({ text: z.string() });
export type CheckWithOutput = z.infer<typeof CheckWithOutput>;

const EvidenceLabel = z.enum(["verified", "checked", "failing", "unchecked"]);

/** What the runtime saw of one commit. Nothing that a model says is in it. */
export const Evidence = z.object({
  label: EvidenceLabel,
  proven: z.boolean(),
  /** Whatever fails also fails on the base. */
  failsOnBase: z.boolean(),
  /** Files of the reproduction that have changed since it failed. */
  altered: z.array(z.string()),
  commit: z.string(),
  checks: z.array(Check),
  /** Tests that fail, and that nothing excuses. */
  broken: NameList.optional(),
  /** Tests that fail on the base too, and have nothing to do with the ticket. */
  redBefore: NameList.optional(),
  /** Tests that failed and then passed on the same files. */
  flaky: NameList.optional(),
  /** Tests of the base whose source the ticket has changed. */
  changedTests: NameList.optional(),
  /** Tests that ran on the base and no longer do. */
  missingTests: NameList.optional(),
  /** Tests that fail without the fix and pass with it. */
  provenBy: NameList.optional(),
  /** Changed code that matches the pattern of no verify command. */
  uncheckedFiles: NameList.optional(),
  /** The person's uncommitted files, if the checks pass only with those. */
  uncommitted: NameList.optional(),
  /** Changed files that decide what runs on the person's machine or in CI, or what later Workers may do. */
  changedHooks: NameList.optional(),
  changedSettings: NameList.optional(),
  changedSpecialists: NameList.optional(),
  changedInstructions: NameList.optional(),
  changedWorkflows: NameList.optional(),
  changedTasks: NameList.optional(),
  /** The discarded ticket whose changes the checks ran on, and the label that they gave there. */
  discardedBase: NameList.extend({ label: EvidenceLabel, proven: z.boolean() }).optional(),
  /** Changes inside submodules, which the commit cannot hold. */
  leftOut: NameList.optional(),
});
export type Evidence = z.infer<typeof Evidence>;

export const FullEvidence = Evidence.extend({ checks: z.array(CheckWithOutput) });
export type FullEvidence = z.infer<typeof FullEvidence>;

/** A command that failed on `tree`, in which `files` differed from the base. */
export const Reproduction = z.object({ command: z.string(), tree: z.string(), files: z.array(z.string()) });
export type Reproduction = z.infer<typeof Reproduction>;

/** One state of a ticket's files that was delivered. */
export const TicketResult = z.object({
  id: z.number(),
  ticket: z.string(),
  at: z.number(),
  summary: z.string().optional(),
  details: z.string().optional(),
  base: Base,
  files: z.array(ChangedFile),
  evidence: FullEvidence,
});
export type TicketResult = z.infer<typeof TicketResult>;

export function createUncheckedEvidence(commit: string): FullEvidence {
  return { label: "unchecked", proven: false, failsOnBase: false, altered: [], commit, checks: [] };
}

export function withoutCheckOutput(evidence: FullEvidence): Evidence {
  return Evidence.parse(evidence);
}

/** Whether its checks fail through the ticket's own changes. */
export function breaksChecks(evidence: Evidence | null): boolean {
  return evidence?.label === "failing" && !evidence.failsOnBase;
}

/** A result that lacks part of the ticket's work is not verified, whatever its checks show. */
export function withLeftOutChanges(evidence: FullEvidence, leftOut: NameList | undefined): FullEvidence {
  if (!leftOut) return evidence;
  return { ...evidence, label: evidence.label === "verified" ? "checked" : evidence.label, proven: false, leftOut };
}
