import type { CommandRun } from "./command-run";
import type { FullEvidence, Reproduction } from "./evidence";
import type { SetUpFault } from "./set-up-fault";
import type { ChangedFile } from "./worktree";

/** How a repository installs and tests. */
export interface ProjectCommands {
  /** Null takes it from the lockfile, and an empty one runs nothing. */
  setUp: string | null;
  /** For each pattern of paths, the command that must pass when one of them changes. */
  verify: Record<string, string>;
}

/** The pattern of a verify command that holds for every path. */
export const ALL_PATHS = "**";

/** As people write it: one command, unless it differs by path. */
export function asVerifySetting(verify: ProjectCommands["verify"]): string | ProjectCommands["verify"] {
  return (Object.keys(verify).length === 1 && verify[ALL_PATHS]) || verify;
}

export interface VerificationRequest {
  commit: string;
  /** `commit` is `head` plus the person's uncommitted changes. */
  base: { commit: string; head: string };
  verify: ProjectCommands["verify"];
  /** What was asked for. A test that it names is never excused. */
  request: string;
  /** The author's own checks. */
  own?: string[];
  reproduction?: Reproduction;
  /** The files that a merge left markers in. */
  conflicts?: string[];
  /** The subjects of the set-up faults that a person has chosen to go on without. */
  waived?: string[];
}

export type Verdict =
  /** `problems` are the failures that the commit's author can mend, in words for them. */
  { evidence: FullEvidence; problems: string[] } | { fault: SetUpFault };

export type Verify = (request: VerificationRequest, trees: Trees, runner: CheckRunner) => Promise<Verdict>;

/** Reads and makes git's trees. A commit stands for its tree. */
export interface Trees {
  treeOf(commit: string): Promise<string>;
  paths(tree: string): Promise<string[]>;
  /** Undefined if there is no such text file. */
  read(tree: string, path: string): Promise<string | undefined>;
  changes(from: string, to: string, glob?: string): Promise<ChangedFile[]>;
  merge(base: string, ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }>;
  /** `tree`, with `paths` as they are in `source`, and with these `texts` as the content of other files. */
  withFiles(tree: string, source: string, paths: string[], texts: Map<string, string>): Promise<string>;
}

/** Why a command runs. `base` is a person's command on a base, whose outcome and downloads other tickets use. */
export type Purpose = "base" | "verify" | "reproduce" | "before" | "check";

/** Runs commands in scratch checkouts that hold only a tree's files, the included files, and what the set-up makes. */
export interface CheckRunner {
  /** A command that has run on this tree does not run again, but for one `retry` in a new checkout. */
  run(tree: string, command: string, purpose: Purpose, attempt?: "retry"): Promise<CommandRun>;
  /** Whether other runs use what a run on this base downloads, so that it should come first. */
  needsBaseFirst(base: string): Promise<boolean>;
}
