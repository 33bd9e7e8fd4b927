import type { ChangedSetting, CheckoutAttempt } from "../domain/merging/landing";
import type { ChangedFile } from "../domain/tickets/worktree";
import type { TreeStore } from "./tree-store";

/** A checkout at one moment. */
export interface CheckoutState {
  branch?: string;
  head: string;
  /** `head` with the person's uncommitted changes. */
  commit: string;
  /** Paths that are changed, staged or untracked. */
  dirty: Set<string>;
}

/** A repository's commits. */
export interface CommitStore extends TreeStore {
  createCommit(tree: string, parents: string[], message: string): Promise<string>;
  /** Whether `descendant` has all of these in its history. */
  contains(descendant: string, commits: string[]): Promise<boolean>;
  resolve(name: string): Promise<string | undefined>;
}

/** The folder that a person works in. It carries out steps, and holds no rule about when they may be taken. */
export interface PersonCheckout {
  readonly root: string;
  /** The machine and the folder. */
  readonly name: string;
  readonly commits: CommitStore;

  /** Resolves, with the way to end the turn, once no other process or window is changing the checkout. */
  lock(onWait: () => void, signal: AbortSignal): Promise<() => Promise<void>>;
  readAttempt(): Promise<CheckoutAttempt | undefined>;
  /** With none, the last one is forgotten. */
  saveAttempt(attempt: CheckoutAttempt | undefined): Promise<void>;

  getCurrentBranch(): Promise<string | undefined>;
  readState(): Promise<CheckoutState>;
  /** The tree of the files as they are, in which those of `tracked` count even if they are ignored. */
  snapshotFiles(tracked: string): Promise<string>;
  /** The paths at which the index differs from a commit. */
  listStagedPaths(commit: string): Promise<string[]>;
  /** The tree that the index holds. */
  snapshotIndex(): Promise<string>;
  /** The paths whose changes git status would not show, as outside a sparse checkout's folders. */
  findHiddenFromStatus(paths: string[]): Promise<string[]>;
  /** A merge, rebase or the like that the person is in the middle of. */
  findUnfinishedOperation(): Promise<string | undefined>;
  /** Another worktree in which the branch is checked out. */
  findWorktreeOfBranch(branch: string): Promise<string | undefined>;
  /** Whether another branch, a tag or a remote has the branch's commit, or may have it. */
  isCommitShared(commit: string, branch: string): Promise<boolean>;
  /** The added files in whose place the person has one that git ignores. */
  findIgnoredInTheWay(files: ChangedFile[]): Promise<string[]>;
  /** The files that must go through a git filter other than LFS. */
  findFilteredFiles(files: ChangedFile[]): Promise<string[]>;
  findChangedHooks(from: string, to: string, files: ChangedFile[]): Promise<string[]>;
  findChangedSettings(from: string, to: string, files: ChangedFile[]): Promise<ChangedSetting[]>;

  /** Until they are allowed, the settings keep the values that they have now. */
  holdSettings(settings: ChangedSetting[]): Promise<void>;
  allowSettings(settings: ChangedSetting[]): Promise<void>;
  /** Lets the person give these values themselves later. One that their files have already stays held. */
  releaseHeldSettings(settings: ChangedSetting[]): Promise<void>;
  /** Saves a commit under a ref, for `KEEP_DAYS` or until the ticket is erased. */
  keepCommit(ticket: string, commit: string): Promise<void>;
  /**
   * Changes the files in which two trees differ, and not the index. Refuses before `onStart` if one is not as in `from`.
   * With `everywhere`, it also adds files outside a sparse checkout's folders.
   */
  writeFiles(from: string, to: string, options?: { onStart?: () => void; everywhere?: boolean }): Promise<void>;
  /** Runs the person's hooks and makes their commit, on no branch yet. */
  makeCommit(tree: string, parents: string[], message: string, signal: AbortSignal): Promise<string>;
  /** Sets these paths of the index to what a commit has. */
  stage(commit: string, paths: string[]): Promise<void>;
  /** Refuses unless the branch is at `from`. */
  moveBranch(branch: string, from: string, to: string, reason: string): Promise<void>;
  runPostCommitHook(): Promise<void>;
}
