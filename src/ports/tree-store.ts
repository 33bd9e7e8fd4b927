import type { ChangedFile } from "../domain/tickets/worktree";

/** Reads and makes git's trees. A commit stands for its tree. */
export interface TreeStore {
  resolveTree(commit: string): Promise<string>;
  listPaths(tree: string): Promise<string[]>;
  /** Undefined if there is no such text file. */
  readFile(tree: string, path: string): Promise<string | undefined>;
  listChanges(from: string, to: string, glob?: string): Promise<ChangedFile[]>;
  merge(base: string, ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }>;
  /** `tree`, with `paths` as they are in `source`, and with these `texts` as the content of other files. */
  replaceFiles(tree: string, source: string, paths: string[], texts: Map<string, string>): Promise<string>;
}
