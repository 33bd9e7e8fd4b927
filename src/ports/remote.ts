import type { Base } from "../domain/tickets/worktree";

/** The repository's git remote, reached with the person's own credentials. */
export interface RemoteRepository {
  fetchDefaultBranch(): Promise<Extract<Base, { kind: "commit" }> & { branch: string }>;
  /** Returns the default branch as it was last fetched or, failing that, the checkout's last commit. */
  getLastKnownDefaultBranch(): Promise<Base>;
  /** Returns the ref's commit, or undefined if the remote has no such ref. */
  fetch(ref: string): Promise<string | undefined>;
  contains(descendant: string, commit: string): Promise<boolean>;
  /** The same input always gives the same commit. A single parent that already has the `files` is returned as it is. */
  createCommit(commit: { files: string; parents: string[]; message: string; at: number }): Promise<string>;
  /** Never pushes by force. */
  push(commit: string, branch: string): Promise<void>;
}
