import * as z from "zod";
import { PageEvidence, PageEvidenceWithText } from "../browser/pictures";
import { Review } from "../review/review";
import { Base, ChangedFile } from "../tickets/worktree";

/** A shell exits with these codes when it cannot run a program. */
export const CANNOT_RUN_EXIT_CODES = [126, 127];

const MAX_NAMES = 50;

/** Holds the number of some tests or files, and the first of their names. */
export const NameList = z.object({ count: z.number(), names: z.array(z.string()) });
export type NameList = z.infer<typeof NameList>;

export function toNameList(all: string[]): NameList | undefined {
  const names = [...new Set(all)];
  return names.length > 0 ? { count: names.length, names: names.slice(0, MAX_NAMES) } : undefined;
}

export const TestCounts = z.object({ passed: z.number(), failed: z.number(), skipped: z.number() });
export type TestCounts = z.infer<typeof TestCounts>;

/** A check is a command that the runtime ran to judge a result. */
export const Check = z.object({
  /**
   * - `markers`: looks for a merge's conflict markers.
   * - `verify`: a person's verify command. `base` is the same command on the ticket's base.
   * - `reproduce`: the Worker's reproduction.
   * - `before`: the reproduction on the files before the fix, or a verify command on the base with the new tests.
   * - `check`: the Worker's own command.
   * - `site`: the site's command, for pictures. Only a session has these.
   */
  role: z.enum(["markers", "setUp", "verify", "base", "reproduce", "before", "check", "site"]),
  command: z.string(),
  /** The exit code is null if a person did not allow the command to run. */
  exitCode: z.number().nullable(),
  /** There are no counts if the tests could not be read. The exit code then decides. */
  tests: TestCounts.optional(),
});
export type Check = z.infer<typeof Check>;

export const CheckWithOutput = Check.extend({ text: z.string() });
export type CheckWithOutput = z.infer<typeof CheckWithOutput>;

const EvidenceLabel = z.enum(["verified", "checked", "failing", "unchecked"]);

/** Evidence is what the runtime saw when it checked one commit. Nothing that a model says is in it. */
export const Evidence = z.object({
  label: EvidenceLabel,
  /** The result is verified, and a test or a reproduction fails without the fix and passes with it. */
  proven: z.boolean(),
  /** Whatever fails also fails on the base. */
  failsOnBase: z.boolean(),
  /** These files of the reproduction have changed since the reproduction failed. */
  altered: z.array(z.string()),
  commit: z.string(),
  checks: z.array(Check),
  /** These tests fail, and nothing excuses them. */
  broken: NameList.optional(),
  /** These tests fail on the base too, and have nothing to do with the ticket. */
  redBefore: NameList.optional(),
  /** These tests failed and then passed on the same files. */
  flaky: NameList.optional(),
  /** The ticket has changed the source of these existing tests. */
  changedTests: NameList.optional(),
  /** These tests ran on the base, and no longer run. */
  missingTests: NameList.optional(),
  /** These tests fail without the fix, and pass with it. */
  provenBy: NameList.optional(),
  /** These changed source files match the pattern of no verify command. */
  uncheckedFiles: NameList.optional(),
  /** The checks pass only together with these uncommitted files of the person's. */
  uncommitted: NameList.optional(),
  /** The next six fields list changed files that control the person's machine, CI, or what later Workers may do. */
  changedHooks: NameList.optional(),
  changedSettings: NameList.optional(),
  changedSpecialists: NameList.optional(),
  changedInstructions: NameList.optional(),
  changedWorkflows: NameList.optional(),
  changedTasks: NameList.optional(),
  /** Names the discarded ticket on whose changes the checks ran, with the label that the checks gave there. */
  discardedBase: NameList.extend({ label: EvidenceLabel, proven: z.boolean() }).optional(),
  /** The commit cannot hold these changes inside submodules. */
  leftOut: NameList.optional(),
  /** The Worker has named these pages of the site, and the runtime has opened them. */
  pages: z.array(PageEvidence).optional(),
  /** A page failed, and the Worker then left out these addresses and expectations. */
  droppedSteps: NameList.optional(),
});
export type Evidence = z.infer<typeof Evidence>;

export const FullEvidence = Evidence.extend({
  checks: z.array(CheckWithOutput),
  pages: z.array(PageEvidenceWithText).optional(),
});
export type FullEvidence = z.infer<typeof FullEvidence>;

/** The command failed on `tree`, in which `files` differed from the base. */
export const Reproduction = z.object({ command: z.string(), tree: z.string(), files: z.array(z.string()) });
export type Reproduction = z.infer<typeof Reproduction>;

/** A result is one state of a ticket's files that was delivered. */
export const TicketResult = z.object({
  id: z.number(),
  ticket: z.string(),
  at: z.number(),
  summary: z.string().optional(),
  details: z.string().optional(),
  base: Base,
  files: z.array(ChangedFile),
  /** Two results have the same id if they make the same changes, even on different bases. */
  patchId: z.string().optional(),
  evidence: FullEvidence,
  /** There is no review if the Reviewer is off, or if no Worker made these changes. */
  review: Review.optional(),
});
export type TicketResult = z.infer<typeof TicketResult>;

export function createUncheckedEvidence(commit: string): FullEvidence {
  return { label: "unchecked", proven: false, failsOnBase: false, altered: [], commit, checks: [] };
}

export function withoutCheckOutput(evidence: FullEvidence): Evidence {
  return Evidence.parse(evidence);
}

/** Returns true if the checks fail because of the ticket's own changes. */
export function breaksChecks(evidence: Evidence | null): boolean {
  return evidence?.label === "failing" && !evidence.failsOnBase;
}

/** A result that lacks part of the ticket's work is not verified, whatever its checks show. */
export function withLeftOutChanges(evidence: FullEvidence, leftOut: NameList | undefined): FullEvidence {
  if (!leftOut) return evidence;
  return { ...evidence, label: evidence.label === "verified" ? "checked" : evidence.label, proven: false, leftOut };
}

export function hasConflictMarkers({ checks }: Evidence): boolean {
  return checks.some(({ role, exitCode }) => role === "markers" && exitCode !== 0);
}
