import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { SPARSE_CHECKOUT_OFF, splitNul } from "./formats";
import { runGitInWorktree, type WorktreePaths } from "./run-git";

/** A worktree stays sparse only if it leaves out more files than this. */
const MAX_ADDED_FILES = 20_000;
const PATTERNS_FILE = "info/sparse-checkout";

export function isSparse({ gitDir }: WorktreePaths): boolean {
  return existsSync(join(gitDir, PATTERNS_FILE));
}

/** Lists the tracked files that a sparse worktree leaves out. */
export async function listSkippedFiles(paths: WorktreePaths, pathspecs: string[] = []): Promise<string[]> {
  if (!isSparse(paths)) return [];
  const args = ["ls-files", "-t", "-z", "--", ...pathspecs];
  const lines = splitNul(await runGitInWorktree(paths, args, { config: [SPARSE_CHECKOUT_OFF] }));
  return lines.flatMap((line) => (line.startsWith("S ") ? line.slice(2) : []));
}

/** Git makes a new worktree as sparse as the checkout, but the Worker should have the same files as its checks. */
export async function fillSparseWorktree(paths: WorktreePaths, config: string[]): Promise<void> {
  if (!isSparse(paths) || (await listSkippedFiles(paths)).length > MAX_ADDED_FILES) return;
  for (const name of [PATTERNS_FILE, "index"]) await rm(join(paths.gitDir, name));
  const args = ["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"];
  await runGitInWorktree(paths, args, { config: [SPARSE_CHECKOUT_OFF, ...config] });
}
