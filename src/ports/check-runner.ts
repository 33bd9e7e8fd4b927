import type { CommandRun } from "../domain/verification/command-run";

/** `base` is a person's verify command on a base commit. Other tickets reuse its outcome and its downloads. */
export type CheckPurpose = "base" | "verify" | "reproduce" | "before" | "check";

/** Runs commands in scratch checkouts that hold only a tree's files, the included files, and what the set-up makes. */
export interface CheckRunner {
  /** Returns the saved run if the command has run on this tree. The `retry` attempt runs once more, in a new checkout. */
  run(tree: string, command: string, purpose: CheckPurpose, attempt?: "retry"): Promise<CommandRun>;
  /** Returns true if other runs use what a run on this base downloads, so that the base should run first. */
  needsBaseFirst(base: string): Promise<boolean>;
}
