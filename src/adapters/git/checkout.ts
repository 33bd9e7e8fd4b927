import { realpath, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname } from "node:path";
import type { Base } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import { relativePosixPath } from "../disk/worktree-paths";
import { addAllArgs, parseStatus, SPARSE_CHECKOUT_OFF, STATUS_ARGS } from "./formats";
import { GitError, runGit, withTemporaryIndex } from "./run-git";

const SNAPSHOT_MESSAGE = "Uncommitted changes at the time of the request";

/** The folder that a person works in. Superagent changes it only when they land a ticket. */
export interface Checkout {
  root: string;
  /** The subfolder that the person has opened, relative to the root and with forward slashes. Absent for the root. */
  folder?: string;
  /** A path that identifies the repository, and is the same for all of its worktrees. */
  repository: string;
  /** Absent outside a git repository. */
  git?: { commonDir: string; gitDir: string; index: string };
}

export async function findCheckout(path: string): Promise<Checkout> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory())
    throw new UserError(`${path} is not a folder. Name your repository's folder.`);
  const folder = await realpath(path);
  const pathFlags = ["--show-toplevel", "--git-common-dir", "--git-dir", "--git-path", "index"];
  const output = await runGit(folder, ["rev-parse", "--path-format=absolute", ...pathFlags]).catch((error: unknown) => {
    if (!(error instanceof GitError)) throw error;
    if (error.message.includes("not a git repository")) return undefined;
    throw new UserError(`Superagent cannot use ${folder}. ${error.message}`);
  });
  if (output === undefined) return { root: folder, repository: folder };
  // An old git prints an option that it does not know, and does not fail.
  if (output.startsWith("--")) throw new UserError("Superagent needs git 2.31 or later. Update git, then try again.");
  const [topPath = "", commonPath = "", gitDir = "", index = ""] = output.split("\n");
  const [root, commonDir] = await Promise.all([realpath(topPath), realpath(commonPath)]);
  const repository = basename(commonDir) === ".git" ? dirname(commonDir) : commonDir;
  return { root, folder: relativePosixPath(root, folder) || undefined, repository, git: { commonDir, gitDir, index } };
}

/** Looks for the repository again if there was none, since a person may have run `git init` in the meantime. */
export async function refreshCheckout(checkout: Checkout): Promise<Checkout> {
  return checkout.git ? checkout : findCheckout(checkout.root);
}

/** Records the files that the person sees as a commit. Their index and their refs do not change. */
export async function snapshotCheckout(checkout: Checkout): Promise<Base> {
  return (await inspectCheckout(checkout)).base;
}

/** Returns a snapshot of the checkout, and the paths that are changed, staged or untracked. */
export async function inspectCheckout(checkout: Checkout): Promise<{ base: Base; dirty: string[] }> {
  const { root, folder, git } = await refreshCheckout(checkout);
  if (!git) return { base: { kind: "empty", why: "no-repository" }, dirty: [] };
  const status = await runGit(root, STATUS_ARGS, { env: { GIT_OPTIONAL_LOCKS: "0" } });
  const { head, branch, files, untracked } = parseStatus(status);
  if (!head) return { base: { kind: "empty", why: "no-commit" }, dirty: [] };
  const nestedRepositories = untracked.filter((path) => path.endsWith("/"));
  const commitFiles = async (env: Record<string, string>): Promise<string> => {
    await runGit(root, addAllArgs(nestedRepositories), { env, config: [SPARSE_CHECKOUT_OFF] });
    const tree = await runGit(root, ["write-tree"], { env });
    return runGit(root, ["commit-tree", "--no-gpg-sign", "-p", head, "-m", SNAPSHOT_MESSAGE, tree]);
  };
  const commit = files.length === nestedRepositories.length ? head : await withTemporaryIndex(git.index, commitFiles);
  return { base: { kind: "commit", commit, head, branch, folder }, dirty: files.map(({ path }) => path) };
}

export function readGitVersion(): Promise<string> {
  return runGit(tmpdir(), ["--version"]);
}
