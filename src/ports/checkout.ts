import type { ChangedSetting, CheckoutAttempt } from "../domain/merging/landing";
import type { ChangedFile } from "../domain/tickets/worktree";
import { UserError } from "../lib/errors";
import type { TreeStore } from "./tree-store";

/** One of the person's git hooks has refused a commit. */
export class HookRefusalError extends UserError {}

export interface CheckoutState {
  branch?: string;
  head: string;
  /** This commit is `head` plus the person's uncommitted changes. */
  commit: string;
  /** These paths are changed, staged or untracked. */
  dirty: Set<string>;
}

export interface CommitStore extends TreeStore {
  createCommit(tree: string, parents: string[], message: string): Promise<string>;
  /** Returns true if `descendant` has all of the commits in its history. */
  contains(descendant: string, commits: string[]): Promise<boolean>;
  resolve(name: string): Promise<string | undefined>;
}

/** The folder that a person works in. Its methods only carry out steps; the rules for them are in `core/merging`. */
export interface PersonCheckout {
  readonly root: string;
  /** The name identifies the machine and the folder. */
  readonly name: string;
  readonly commits: CommitStore;

  /** Waits until no other process or window is changing the checkout, and returns the function that unlocks it. */
  lock(onWait: () => void, signal: AbortSignal): Promise<() => Promise<void>>;
  readAttempt(): Promise<CheckoutAttempt | undefined>;
  /** Passing undefined deletes the saved attempt. */
  saveAttempt(attempt: CheckoutAttempt | undefined): Promise<void>;

  getCurrentBranch(): Promise<string | undefined>;
  readState(): Promise<CheckoutState>;
  /** Returns a tree of the working files. Files of the commit `tracked` are included even if git ignores them. */
  snapshotFiles(tracked: string): Promise<string>;
  /** Lists the paths at which the index differs from the commit. */
  listStagedPaths(commit: string): Promise<string[]>;
  snapshotIndex(): Promise<string>;
  /** Finds the paths whose changes `git status` would not show, such as those outside a sparse checkout. */
  findHiddenFromStatus(paths: string[]): Promise<string[]>;
  /** Returns the name of a merge, rebase or the like that the person is in the middle of. */
  findUnfinishedOperation(): Promise<string | undefined>;
  findWorktreeOfBranch(branch: string): Promise<string | undefined>;
  /** Returns true if another branch, a tag or a remote has the commit, or may have it. */
  isCommitShared(commit: string, branch: string): Promise<boolean>;
  /** Finds the added files that would overwrite a file of the person's which git ignores. */
  findIgnoredInTheWay(files: ChangedFile[]): Promise<string[]>;
  /** Finds the files that must go through a git filter other than LFS. */
  findFilteredFiles(files: ChangedFile[]): Promise<string[]>;
  findChangedHooks(from: string, to: string, files: ChangedFile[]): Promise<string[]>;
  findChangedSettings(from: string, to: string, files: ChangedFile[]): Promise<ChangedSetting[]>;

  /** Held settings keep their current values until `allowSettings` is called. */
  holdSettings(settings: ChangedSetting[]): Promise<void>;
  allowSettings(settings: ChangedSetting[]): Promise<void>;
  /** Drops the holds on values that never reached the checkout. Values that did reach it stay held. */
  releaseHeldSettings(settings: ChangedSetting[]): Promise<void>;
  /** Saves a commit under refs, for `UNDO_PERIOD_DAYS` or until one of the tickets is erased. */
  keepCommit(tickets: string[], commit: string): Promise<void>;
  /**
   * Changes the working files from one tree to the other, and leaves the index alone. Rejects before `onStart` if a file
   * differs from `from`. With `everywhere`, files outside a sparse checkout are added too.
   */
  writeFiles(from: string, to: string, options?: { onStart?: () => void; everywhere?: boolean }): Promise<void>;
  /** Runs the person's hooks, and makes a commit in the person's name that is on no branch yet. */
  makeCommit(tree: string, parents: string[], message: string, signal: AbortSignal): Promise<string>;
  /** Runs the pre-commit hook with `tree` as the index, and returns the tree that the hook leaves there. */
  runPreCommitHook(tree: string, signal: AbortSignal): Promise<string>;
  /** Like `makeCommit`, but runs only the hooks for the message, and commits `tree` whatever those stage. */
  commitTree(tree: string, parents: string[], message: string, signal: AbortSignal): Promise<string>;
  /** Sets these paths of the index to their content in the commit. */
  stage(commit: string, paths: string[]): Promise<void>;
  /** Rejects unless the branch is at `from`. */
  moveBranch(branch: string, from: string, to: string, reason: string): Promise<void>;
  runPostCommitHook(): Promise<void>;
}
