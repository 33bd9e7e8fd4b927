import type { PageRequest } from "../browser/page-request";
import type { FullEvidence, Reproduction } from "./evidence";
import type { SetUpFault } from "./set-up-fault";
import type { Site } from "./site";

export interface ProjectCommands {
  /** If null, the set-up command is guessed from the lockfile. An empty command runs nothing. */
  setUp: string | null;
  /** Maps each pattern of paths to the command that must pass when a matching file changes. */
  verify: Record<string, string>;
  site?: Site;
}

export const ALL_PATHS = "**";

/** Returns the setting as people write it: one command, unless the command differs by path. */
export function toVerifySetting(verify: ProjectCommands["verify"]): string | ProjectCommands["verify"] {
  return (Object.keys(verify).length === 1 && verify[ALL_PATHS]) || verify;
}

export interface VerificationRequest {
  commit: string;
  /** `commit` is `head` plus the person's uncommitted changes. */
  base: { commit: string; head: string };
  verify: ProjectCommands["verify"];
  /** Holds the text of the request. A failing test that the request names is never excused. */
  request: string;
  /** The commit's author has added these check commands. */
  own?: string[];
  reproduction?: Reproduction;
  /** A merge left conflict markers in these files. */
  conflicts?: string[];
  /** A person has chosen to go on in spite of the set-up faults with these subjects. */
  waived?: string[];
  /** The commit's author wants pictures of these pages. */
  pages?: PageRequest[];
  /** If true, work with a problem goes back to its author. */
  mayReturn?: boolean;
}

export type VerificationOutcome =
  /** `problems` describes, for the commit's author, the failures that the author can fix. */
  { evidence: FullEvidence; problems: string[] } | { fault: SetUpFault };
