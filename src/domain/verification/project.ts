import type { CommandRun } from "./command-run";
import type { ProjectCommands } from "./request";
import type { SetUpFault } from "./set-up-fault";
import type { Site } from "./site";

/** A recipe is one way in which a project may install and test. */
export interface Recipe {
  setUp: string[];
  test: string;
  /** Lists linters and the like. Each is kept only if it passes. */
  others?: string[];
}

/** A project is a part of a repository that installs and tests by itself. */
export interface Project {
  /** The folder is empty for the top of the repository. */
  folder: string;
  ecosystem: string;
  /** The project's tests include those of projects of the same ecosystem in its subfolders. */
  includesFolders?: boolean;
  /** The likeliest recipe comes first. */
  recipes: Recipe[];
}

/** A set-up command and a verify command have been tried on the last commit. */
export interface SetUpAttempt {
  folder: string;
  setUp: string;
  verify: string;
  run: CommandRun;
  /** The duration includes the set-up. */
  durationMs: number;
  /** The tests run, though some may fail. */
  works: boolean;
  fault?: SetUpFault;
}

/** One way in which a site may start. Its command runs in `folder`. */
export interface SiteRecipe extends Site {
  folder: string;
  setUp: { folder: string; steps: string[] };
}

/** A site has been started on the last commit. It works unless there is a problem. */
export interface SiteAttempt {
  setUp: string | null;
  site: Site;
  problem?: string;
}

export interface SetUpReport {
  attempts: SetUpAttempt[];
  /** Lists the attempt that worked best for each project. */
  chosen: SetUpAttempt[];
  /** The site that worked, or else the first that was tried. */
  site?: SiteAttempt;
  /** There are no commands if nothing worked. */
  commands?: ProjectCommands;
  /** A person must fix this fault before some of the tests can run. */
  fault?: SetUpFault;
  /** Asking a model for commands has cost this much. */
  costUsd: number;
  estimatedUsd?: number;
}
