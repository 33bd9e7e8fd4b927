import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { BEYOND_SPARSE, git, splitNul } from "./git";

/** A worktree stays sparse only if that spares it more files than this. */
const MAX_ADDED_FILES = 20_000;

export interface Place {
  worktree: string;
  gitDir: string;
}

function run({ worktree, gitDir }: Place, args: string[], config: string[] = []): Promise<string> {
  const env = { GIT_DIR: gitDir, GIT_WORK_TREE: worktree };
  return git(worktree, args, { env, config: [BEYOND_SPARSE, ...config] });
}

function patternsFile({ gitDir }: Place): string {
  return join(gitDir, "info", "sparse-checkout");
}

export function isSparse(place: Place): boolean {
  return existsSync(patternsFile(place));
}

/** The tracked files that a sparse worktree leaves out. */
export async function skippedFiles(place: Place, pathspecs: string[] = []): Promise<string[]> {
  if (!isSparse(place)) return [];
  const lines = splitNul(await run(place, ["ls-files", "-t", "-z", "--", ...pathspecs]));
  return lines.flatMap((line) => (line.startsWith("S ") ? line.slice(2) : []));
}

/** Git makes a new worktree as sparse as the checkout. The Worker should have the files that its checks will have. */
export async function fillSparseWorktree(place: Place, config: string[]): Promise<void> {
  if (!isSparse(place) || (await skippedFiles(place)).length > MAX_ADDED_FILES) return;
  for (const file of [patternsFile(place), join(place.gitDir, "index")]) await rm(file);
  await run(place, ["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"], config);
}

/** As the input of `update-index`, the left-out files that have been written all the same, which `add` would pass over. */
export async function writtenSkippedFiles(place: Place): Promise<string> {
  const written = (await skippedFiles(place)).filter((path) => existsSync(join(place.worktree, path)));
  return written.map((path) => `${path}\0`).join("");
}
