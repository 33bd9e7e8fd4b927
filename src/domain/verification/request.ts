import type { FullEvidence, Reproduction } from "./evidence";
import type { SetUpFault } from "./set-up-fault";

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
export function toVerifySetting(verify: ProjectCommands["verify"]): string | ProjectCommands["verify"] {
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

export type VerificationOutcome =
  /** `problems` are the failures that the commit's author can mend, in words for them. */
  { evidence: FullEvidence; problems: string[] } | { fault: SetUpFault };
