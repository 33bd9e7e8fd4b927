import type { Base } from "../domain/tickets/worktree";

/** The repository's git remote, reached with the person's own credentials. */
export interface RemoteRepository {
  /** Its default branch as it is now. */
  fetchDefaultBranch(): Promise<Extract<Base, { kind: "commit" }> & { branch: string }>;
  /** The same as it was last fetched, or failing that the checkout's last commit. */
  getLastKnownDefaultBranch(): Promise<Base>;
  /** Undefined if it has no such ref. */
  fetch(ref: string): Promise<string | undefined>;
  contains(descendant: string, commit: string): Promise<boolean>;
  /** A commit with the files of `files`: the same one each time, or the only parent if that has them. */
  createCommit(what: { files: string; parents: string[]; message: string; at: number }): Promise<string>;
  /** Never by force. */
  push(commit: string, branch: string): Promise<void>;
}
