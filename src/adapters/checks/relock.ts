import { isManifest } from "../../domain/verification/file-kinds";
import { findRelockCommand } from "../project/ecosystems/lockfiles";
import { projectFilesInTree } from "../project/ecosystems/project-files";
import type { ScratchRunner } from "./scratch-runner";

interface ConflictedMerge {
  tree: string;
  conflicts: string[];
  /** The changes from `base` to `commit` were put on `onto`. */
  onto: string;
  changes: { base: string; commit: string };
}

/**
 * Settles a merge that conflicts only in lockfiles, and returns its tree. Each starts as it is on the branch, and the
 * project's tool adds what the merged manifests need. Returns undefined if that cannot settle the merge.
 */
export async function relockConflicts(scratch: ScratchRunner, merge: ConflictedMerge): Promise<string | undefined> {
  const { trees } = scratch;
  const { conflicts, onto, changes } = merge;
  const changed = await trees.listChanges(changes.base, changes.commit);
  // An upgrade that is only in a lockfile would be lost, and so would the removal of a lockfile.
  if (!changed.some(({ path }) => isManifest(path) && !conflicts.includes(path))) return undefined;
  if (changed.some(({ path, change }) => change === "deleted" && conflicts.includes(path))) return undefined;

  let tree = await trees.replaceFiles(merge.tree, onto, conflicts, new Map());
  const files = await projectFilesInTree(trees, tree);
  const commands = new Map<string, string>();
  for (const path of conflicts) {
    const command = files.has(path) && (await findRelockCommand(files, path));
    if (!command) return undefined;
    commands.set(path, command);
  }
  for (const [path, command] of commands) {
    const text = await scratch.rewriteFile(tree, command, path);
    if (text === undefined) return undefined;
    tree = await trees.replaceFiles(tree, tree, [], new Map([[path, text]]));
  }
  return tree;
}
