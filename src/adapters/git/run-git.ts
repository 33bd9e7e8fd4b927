import { cp, mkdtemp, rm } from "node:fs/promises";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import { inheritedEnvironment, personalEnvironment } from "../process/environment";
import { splitNul } from "./formats";
import { GitHelper } from "./git-helper";
import { type GitControls, spawnGit } from "./spawn-git";

const NO_GIT_MESSAGE =
  "Superagent needs git, and there is none on the PATH. Install it from https://git-scm.com, then try again.";

/** The runtime's git runs no hook, and starts nothing that outlives the command. */
const RUNTIME_CONFIG = [
  `core.hooksPath=${devNull}`,
  "core.fsmonitor=false",
  "core.quotePath=false",
  "core.safecrlf=false",
  "core.longpaths=true",
  // With ignoreStat on, git would not look for the Worker's edits.
  "core.ignoreStat=false",
  // All refs of a reftable share one lock, for which git by default waits only a tenth of a second.
  "reftable.lockTimeout=10000",
  "gc.auto=0",
  "maintenance.auto=false",
];

const RUNTIME_VARIABLES = {
  LC_ALL: "C.UTF-8",
  GIT_TERMINAL_PROMPT: "0",
  GIT_AUTHOR_NAME: "Superagent",
  GIT_AUTHOR_EMAIL: "superagent@localhost",
  GIT_COMMITTER_NAME: "Superagent",
  GIT_COMMITTER_EMAIL: "superagent@localhost",
};

/** These variables say where the person's git config is. */
const CONFIG_PATH_VARIABLES = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];
/** Git reaches a remote for each file that a partial clone lacks. */
const SSH_VARIABLES = ["GIT_SSH_COMMAND", "SSH_AUTH_SOCK"];

export class GitError extends Error {
  override readonly name = "GitError";

  constructor(
    readonly exitCode: number,
    message: string,
  ) {
    super(message);
  }
}

export interface GitOptions extends GitControls {
  env?: Record<string, string>;
  config?: string[];
  input?: string | Buffer;
  /** Runs git with the person's own environment, identity, hooks and signing. */
  asPerson?: boolean;
  /** A hook may print nothing for a long time, and may need time to clean up when it is interrupted. */
  runsHook?: boolean;
}

export interface WorktreePaths {
  worktree: string;
  gitDir: string;
}

let startGit = spawnGit;

/** From now on, a helper process starts git for this one. `programs` is the folder of Superagent's helper programs. */
export function useGitHelper(programs: string): void {
  startGit = new GitHelper(join(programs, "git-helper.js")).run;
}

/** Returns git's output without the final newline, or rejects if git fails. */
export async function runGit(folder: string, args: string[], options: GitOptions = {}): Promise<string> {
  const { input, signal, onOutput, asPerson, runsHook } = options;
  const config = [...(asPerson ? [] : RUNTIME_CONFIG), ...(options.config ?? [])];
  const env = { ...(asPerson ? personalEnvironment() : runtimeEnvironment()), ...options.env };
  const { output, failure } = await startGit({ folder, args, config, env, input, runsHook }, { signal, onOutput });
  signal?.throwIfAborted();
  if (!failure) return output.replace(/\n$/, "");
  const { exitCode, stderr } = failure;
  if (stderr.includes("spawn git ENOENT")) throw new UserError(NO_GIT_MESSAGE);
  const reason = stderr || (exitCode ? `exit code ${exitCode}` : "it was interrupted");
  throw new GitError(exitCode, `git ${args[0]} failed: ${reason}`);
}

/** Names the git folder itself, because a Worker can rewrite the worktree's `.git` file. */
export function runGitInWorktree(paths: WorktreePaths, args: string[], options: GitOptions = {}): Promise<string> {
  const env = { GIT_DIR: paths.gitDir, GIT_WORK_TREE: paths.worktree, ...options.env };
  return runGit(paths.worktree, args, { ...options, env });
}

/** Lists the untracked files that match the ignore patterns which `args` name. */
export async function listIgnoredFiles(folder: string, args: string[]): Promise<string[]> {
  return splitNul(await runGit(folder, ["ls-files", "-z", "--others", "--ignored", ...args]));
}

/** For `.catch()` on a git command whose exit code 1 means "nothing was found". */
export function ignoreExitCodeOne(error: unknown): undefined {
  if (error instanceof GitError && error.exitCode === 1) return undefined;
  throw error;
}

/** `env` makes git use a temporary index, which lies in `folder`. */
export type IndexWork<T> = (env: Record<string, string>, folder: string) => Promise<T>;

/** Runs `work` with an index in a temporary folder. The index starts as a copy of `sourceIndex`, or else empty. */
export async function withTemporaryIndex<T>(sourceIndex: string | undefined, work: IndexWork<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "superagent-index-"));
  const index = join(folder, "index");
  try {
    // Git tells from the index file's own time which of its entries may be stale.
    if (sourceIndex) await cp(sourceIndex, index, { preserveTimestamps: true }).catch(ignoreMissingFile);
    return await work({ GIT_INDEX_FILE: index }, folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function runtimeEnvironment(): Record<string, string> {
  const env = inheritedEnvironment();
  for (const name of [...CONFIG_PATH_VARIABLES, ...SSH_VARIABLES]) if (process.env[name]) env[name] = process.env[name];
  return { ...env, ...RUNTIME_VARIABLES };
}
