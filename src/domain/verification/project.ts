import type { CommandRun } from "./command-run";
import type { ProjectCommands } from "./request";
import type { SetUpFault } from "./set-up-fault";

/** One way in which a project may install and test. */
export interface Recipe {
  setUp: string[];
  test: string;
  /** Linters and the like, each of which is kept only if it passes. */
  others?: string[];
}

/** A part of a repository that installs and tests by itself. */
export interface Project {
  /** Empty at the top of the repository. */
  folder: string;
  ecosystem: string;
  /** Its tests include those of the same ecosystem in the folders below it. */
  includesFolders?: boolean;
  /** The likeliest first. */
  recipes: Recipe[];
}

/** A set-up and a verify command that have been tried on the last commit. */
export interface SetUpAttempt {
  folder: string;
  setUp: string;
  verify: string;
  run: CommandRun;
  /** The set-up included. */
  durationMs: number;
  /** Its tests run, though some may be red. */
  works: boolean;
  fault?: SetUpFault;
}

/** What trying a repository's commands has shown. */
export interface SetUpReport {
  attempts: SetUpAttempt[];
  /** For each project, the attempt that worked best. */
  chosen: SetUpAttempt[];
  /** Absent if nothing worked. */
  commands?: ProjectCommands;
  /** What a person must give before some of the tests can run. */
  fault?: SetUpFault;
  /** What asking a model for commands has cost. */
  costUsd: number;
}
