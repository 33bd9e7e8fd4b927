import { existsSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { simpleGit } from "simple-git";
import { UserError } from "../../lib/errors";
import { inheritedEnvironment, personalEnvironment } from "../process/environment";

const IDLE_TIMEOUT_MS = 300_000;
const HOOK_EXIT_TIMEOUT_MS = 20_000;

/** The runtime runs no hook, and starts nothing that outlives the command. */
const RUNTIME_CONFIG = [
  `core.hooksPath=${devNull}`,
  "core.fsmonitor=false",
  "core.quotePath=false",
  "core.safecrlf=false",
  "core.longpaths=true",
  // With this on, git would not look for the Worker's edits.
  "core.ignoreStat=false",
  // All refs of a reftable share one lock, for which git waits only a tenth of a second.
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

/** They say where the person's config is, and how git reaches a remote, as it does for any file that a partial clone lacks. */
const INHERITED_GIT_VARIABLES = [
  "GIT_CONFIG_GLOBAL",
  "GIT_CONFIG_SYSTEM",
  "GIT_CONFIG_NOSYSTEM",
  "GIT_SSH_COMMAND",
  "SSH_AUTH_SOCK",
];

function runtimeEnvironment(): Record<string, string> {
  const given = INHERITED_GIT_VARIABLES.flatMap((name) =>
    process.env[name] ? [[name, process.env[name]] as const] : [],
  );
  return { ...inheritedEnvironment(), ...Object.fromEntries(given), ...RUNTIME_VARIABLES };
}

export class GitError extends Error {
  override readonly name = "GitError";

  constructor(
    readonly exitCode: number,
    message: string,
  ) {
    super(message);
  }
}

export interface GitOptions {
  env?: Record<string, string>;
  config?: string[];
  input?: string | Buffer;
  signal?: AbortSignal;
  onOutput?: (bytes: Buffer) => void;
  /** With the person's own environment, identity, hooks and signing. */
  asPerson?: boolean;
  /** It runs a hook, which may be silent for long, and which may need time to tidy up when it is interrupted. */
  runsHook?: boolean;
}

/** The one place that runs git. Returns its output, less a final newline. Any exit code but 0 rejects. */
export async function runGit(folder: string, args: string[], options: GitOptions = {}): Promise<string> {
  const { input, signal, onOutput, asPerson, runsHook } = options;
  const config = [...(asPerson ? [] : RUNTIME_CONFIG), ...(options.config ?? [])];
  const env = { ...(asPerson ? personalEnvironment() : runtimeEnvironment()), ...options.env };
  let failure: { exitCode: number; stderr: string } | undefined;
  let closed: Promise<unknown> = Promise.resolve();
  const client = simpleGit({
    baseDir: folder,
    config,
    allowConfig: config.map((setting) => setting.slice(0, setting.indexOf("="))),
    allowEnvironment: Object.keys(env),
    abort: signal,
    timeout: runsHook ? undefined : { block: IDLE_TIMEOUT_MS },
    input: () => input,
    // By itself, simple-git takes a failure that prints nothing for a success.
    errors(error, { exitCode, stdErr }) {
      if (exitCode !== 0) failure = { exitCode, stderr: Buffer.concat(stdErr).toString().trim() };
      return error;
    },
  })
    .env(env)
    .outputHandler((_command, stdout, stderr) => {
      if (onOutput) stdout.on("data", onOutput);
      closed = new Promise((resolve) => stderr.on("close", resolve));
    });
  const output = await client.raw(args).catch((error: unknown) => {
    if (!failure && !signal?.aborted) throw error;
    return "";
  });
  // An interrupted git ends at once. Its hook has ended only when the pipe that they share closes.
  if (runsHook && (failure ?? signal?.aborted))
    await Promise.race([closed, setTimeout(HOOK_EXIT_TIMEOUT_MS, undefined, { ref: false })]);
  signal?.throwIfAborted();
  if (!failure) return output.replace(/\n$/, "");
  if (failure.stderr.includes("spawn git ENOENT")) {
    throw new UserError(
      "Superagent needs git, and there is none on the PATH. Install it from https://git-scm.com, then try again.",
    );
  }
  throw new GitError(
    failure.exitCode,
    `git ${args[0]} failed: ${failure.stderr || (failure.exitCode ? `exit code ${failure.exitCode}` : "it was interrupted")}`,
  );
}

/** For `.catch()` on a command whose exit code 1 means "there is none". */
export function ignoreExitCodeOne(error: unknown): undefined {
  if (error instanceof GitError && error.exitCode === 1) return undefined;
  throw error;
}

/** For output that is not text, or that matters even if the command fails with exit code 1. */
export async function runGitForBytes(folder: string, args: string[], options: GitOptions = {}): Promise<Buffer> {
  const chunks: Buffer[] = [];
  await runGit(folder, args, { ...options, onOutput: (bytes) => chunks.push(bytes) }).catch((error: unknown) => {
    if (chunks.length === 0) throw error;
    ignoreExitCodeOne(error);
  });
  return Buffer.concat(chunks);
}

/** Git's own globs have no braces, and match a bare name only at the top. */
export function globToPathspecs(glob: string): string[] {
  const braces = /\{([^{}]*)\}/.exec(glob);
  if (braces?.[1])
    return braces[1].split(",").flatMap((choice) => globToPathspecs(glob.replace(braces[0], () => choice)));
  return glob.includes("/") || glob === "." ? [`:(glob)${glob}`] : [`:(glob)**/${glob}`, `:(glob)**/${glob}/**`];
}

/** Such a repository keeps its refs in tables, and has no file for each. */
export function usesReftable(commonDir: string): boolean {
  return existsSync(join(commonDir, "reftable", "tables.list"));
}

export function splitNul(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

/** From the output of `ls-files --stage -z`. */
export function parseSubmodulePaths(index: string): string[] {
  return splitNul(index).flatMap((line) => /^160000 \w+ \d\t([^]+)/.exec(line)?.[1] ?? []);
}

/** Lets `add` take a file outside a sparse checkout's folders. Files that were left out stay as they are. */
export const SPARSE_CHECKOUT_OFF = "core.sparseCheckout=false";

export function addAllArgs(except: string[]): string[] {
  return ["add", "--all", "--verbose", "--", ".", ...except.map((path) => `:(exclude,literal)${path}`)];
}

/**
 * Settings that turn off the filters which this repository's config defines. A filter's command may run a file of the
 * worktree, which a Worker could have written. Git LFS runs none.
 */
export async function readFilterOverrides(commonDir: string): Promise<string[]> {
  const names = splitNul(
    await runGit(commonDir, ["config", "--list", "--name-only", "-z"], { env: { GIT_DIR: commonDir } }),
  );
  const filters = new Set(names.flatMap((name) => /^filter\.(.+)\.\w+$/.exec(name)?.[1] ?? []));
  filters.delete("lfs");
  return [...filters].flatMap((name) =>
    ["clean=", "smudge=", "process=", "required=false"].map((off) => `filter.${name}.${off}`),
  );
}
