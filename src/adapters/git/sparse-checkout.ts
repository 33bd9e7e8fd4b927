import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { runGit, SPARSE_CHECKOUT_OFF, splitNul } from "./run-git";

/** A worktree stays sparse only if that spares it more files than this. */
const MAX_ADDED_FILES = 20_000;

export interface WorktreePaths {
  worktree: string;
  gitDir: string;
}

function runGitWithSparseOff(
  { worktree, gitDir }: WorktreePaths,
  args: string[],
  config: string[] = [],
): Promise<string> {
  const env = { GIT_DIR: gitDir, GIT_WORK_TREE: worktree };
  return runGit(worktree, args, { env, config: [SPARSE_CHECKOUT_OFF, ...config] });
}

function patternsFile({ gitDir }: WorktreePaths): string {
  return join(gitDir, "info", "sparse-checkout");
}

export function isSparse(place: WorktreePaths): boolean {
  return existsSync(patternsFile(place));
}

/** The tracked files that a sparse worktree leaves out. */
export async function listSkippedFiles(place: WorktreePaths, pathspecs: string[] = []): Promise<string[]> {
  if (!isSparse(place)) return [];
  const lines = splitNul(await runGitWithSparseOff(place, ["ls-files", "-t", "-z", "--", ...pathspecs]));
  return lines.flatMap((line) => (line.startsWith("S ") ? line.slice(2) : []));
}

/** Git makes a new worktree as sparse as the checkout. The Worker should have the files that its checks will have. */
export async function fillSparseWorktree(place: WorktreePaths, config: string[]): Promise<void> {
  if (!isSparse(place) || (await listSkippedFiles(place)).length > MAX_ADDED_FILES) return;
  for (const file of [patternsFile(place), join(place.gitDir, "index")]) await rm(file);
  await runGitWithSparseOff(place, ["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"], config);
}

/** As the input of `update-index`, the left-out files that have been written all the same, which `add` would pass over. */
export async function listWrittenSkippedFiles(place: WorktreePaths): Promise<string> {
  const written = (await listSkippedFiles(place)).filter((path) => existsSync(join(place.worktree, path)));
  return written.map((path) => `${path}\0`).join("");
}
