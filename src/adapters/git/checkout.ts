import { cp, mkdtemp, realpath, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative, sep } from "node:path";
import type { Base } from "../../domain/tickets/worktree";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import { addAllArgs, GitError, runGit, SPARSE_CHECKOUT_OFF, splitNul } from "./run-git";

/** The folder that a person works in. It changes only when they land a ticket. */
export interface Checkout {
  root: string;
  /** The folder that they have opened, from the root and with forward slashes. Absent if it is the root. */
  folder?: string;
  /** The same for all of a repository's worktrees. */
  repository: string;
  /** Absent outside a git repository. */
  git?: { commonDir: string; gitDir: string; index: string };
}

export async function findCheckout(path: string): Promise<Checkout> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory())
    throw new UserError(`${path} is not a folder. Name your repository's folder.`);
  const folder = await realpath(path);
  let lines: string;
  try {
    lines = await runGit(folder, [
      "rev-parse",
      "--path-format=absolute",
      "--show-toplevel",
      "--git-common-dir",
      "--git-dir",
      "--git-path",
      "index",
    ]);
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    if (error.message.includes("not a git repository")) return { root: folder, repository: folder };
    throw new UserError(`Superagent cannot use ${folder}. ${error.message}`);
  }
  const [top, common, gitDir, index] = lines.split("\n") as [string, string, string, string];
  if (top.startsWith("--")) throw new UserError("Superagent needs git 2.31 or later. Update git, then try again.");
  const [root, commonDir] = await Promise.all([realpath(top), realpath(common)]);
  return {
    root,
    folder: relative(root, folder).replaceAll(sep, "/") || undefined,
    repository: basename(commonDir) === ".git" ? dirname(commonDir) : commonDir,
    git: { commonDir, gitDir, index },
  };
}

/** Records what the person sees, through a copy of their index. It adds objects to the repository, and no ref. */
export async function snapshotCheckout(checkout: Checkout): Promise<Base> {
  return (await inspectCheckout(checkout)).base;
}

/** A snapshot, and the paths that are changed, staged or untracked. */
export async function inspectCheckout(checkout: Checkout): Promise<{ base: Base; dirty: string[] }> {
  const { root, folder, git: paths } = checkout.git ? checkout : await findCheckout(checkout.root);
  if (!paths) return { base: { kind: "empty", why: "no-repository" }, dirty: [] };
  const status = splitNul(
    await runGit(
      root,
      ["status", "--porcelain=v2", "--branch", "-z", "--untracked-files=all", "--no-renames", "--no-ahead-behind"],
      {
        env: { GIT_OPTIONAL_LOCKS: "0" },
      },
    ),
  );
  const head = /^# branch\.oid ([0-9a-f]+)$/.exec(status[0] ?? "")?.[1];
  if (!head) return { base: { kind: "empty", why: "no-commit" }, dirty: [] };
  const name = status[1]?.slice("# branch.head ".length);
  const branch = name === "(detached)" ? undefined : name;
  // An untracked name that ends in a slash is a repository of its own, which git cannot add as files.
  const nested = status.filter((line) => line.startsWith("? ") && line.endsWith("/")).map((line) => line.slice(2));
  const dirty = status.flatMap((line) => /^(?:\?|1(?: \S+){7}|u(?: \S+){9}) ([^]+)/.exec(line)?.[1] ?? []);
  if (dirty.length === nested.length) return { base: { kind: "commit", commit: head, head, branch, folder }, dirty };

  const scratch = await mkdtemp(join(tmpdir(), "superagent-index-"));
  try {
    const env = { GIT_INDEX_FILE: join(scratch, "index") };
    // Git tells from the index's own time which of its entries may be stale.
    await cp(paths.index, env.GIT_INDEX_FILE, { preserveTimestamps: true }).catch(ignoreMissingFile);
    await runGit(root, addAllArgs(nested), { env, config: [SPARSE_CHECKOUT_OFF] });
    const tree = await runGit(root, ["write-tree"], { env });
    const commit = await runGit(root, [
      "commit-tree",
      "--no-gpg-sign",
      "-p",
      head,
      "-m",
      "Uncommitted changes at the time of the request",
      tree,
    ]);
    return { base: { kind: "commit", commit, head, branch, folder }, dirty };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

export function readGitVersion(): Promise<string> {
  return runGit(tmpdir(), ["--version"]);
}
