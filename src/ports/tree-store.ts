import type { ChangedFile } from "../domain/tickets/worktree";

/** Reads and makes git trees. A commit can be given wherever a tree is expected. */
export interface TreeStore {
  resolveTree(commit: string): Promise<string>;
  listPaths(tree: string): Promise<string[]>;
  /** Returns undefined if the tree has no such text file. */
  readFile(tree: string, path: string): Promise<string | undefined>;
  listChanges(from: string, to: string, glob?: string): Promise<ChangedFile[]>;
  merge(base: string, ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }>;
  /** Returns a copy of `tree` that has `paths` as they are in `source`, and `texts` as the content of other files. */
  replaceFiles(tree: string, source: string, paths: string[], texts: Map<string, string>): Promise<string>;
}
