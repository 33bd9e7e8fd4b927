import type { CommandRun } from "../domain/verification/command-run";

/** Why a command runs. `base` is a person's command on a base, whose outcome and downloads other tickets use. */
export type CheckPurpose = "base" | "verify" | "reproduce" | "before" | "check";

/** Runs commands in scratch checkouts that hold only a tree's files, the included files, and what the set-up makes. */
export interface CheckRunner {
  /** A command that has run on this tree does not run again, but for one `retry` in a new checkout. */
  run(tree: string, command: string, purpose: CheckPurpose, attempt?: "retry"): Promise<CommandRun>;
  /** Whether other runs use what a run on this base downloads, so that it should come first. */
  needsBaseFirst(base: string): Promise<boolean>;
}
