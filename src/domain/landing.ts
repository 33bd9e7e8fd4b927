import * as z from "zod";
import { LandingWay } from "./undo";
import type { Trees } from "./verification";
import type { ChangedFile } from "./worktree";

export const LandingOrder = z.object({
  ticket: z.string(),
  how: LandingWay.default("merged"),
  message: z.string().optional(),
  /** Into the branch that is checked out, whichever the ticket was made from. */
  here: z.boolean().optional(),
  /** Also if its checks fail. */
  force: z.boolean().optional(),
  /** Also if it changes what the person's git hooks run. */
  allowHooks: z.boolean().optional(),
  /** The settings that it changes take effect. */
  allowSettings: z.boolean().optional(),
  /** The checkout's branch and the ticket's commit, as the person saw them. If either has changed, nothing lands. */
  shown: z.object({ branch: z.string().optional(), commit: z.string() }).optional(),
});
export type LandingOrder = z.infer<typeof LandingOrder>;

/** One of Superagent's settings, with the value that a ticket has given it in a file. No value means that it was removed. */
export interface ChangedSetting {
  file: string;
  key: string;
  value?: unknown;
}

/** What a landing would do unless a person changes it. */
export interface LandingPreview {
  message: string;
  /** The ticket's branch, and the checkout's. */
  target?: string;
  current?: string;
  /** The ticket's commit, with any edits that were made by hand. */
  commit: string;
  /** Files that were changed by hand since the latest result. */
  byHand: string[];
  /** Files in which it conflicts with the checkout's branch. */
  conflicts: string[];
  hooks: string[];
  settings: ChangedSetting[];
}

/** A change to a checkout, noted there before it begins, so that the next process can finish it or take it back. */
export const Attempt = z.object({
  ticket: z.string(),
  purpose: z.discriminatedUnion("kind", [
    /** `landed` is the ticket's commit. */
    z.object({ kind: z.literal("land"), how: LandingWay, landed: z.string() }),
    z.object({ kind: z.literal("undo"), id: z.number() }),
  ]),
  /** The checkout's branch and commit when it began. */
  branch: z.string().optional(),
  head: z.hex(),
  /** `head` with the person's uncommitted changes then. */
  snapshot: z.hex(),
  /** The files change from those of one commit to those of the other. */
  from: z.hex(),
  to: z.hex(),
  movesBranch: z.boolean(),
  /** Where the branch moves to, once that is known. */
  commit: z.hex().optional(),
});
export type Attempt = z.infer<typeof Attempt>;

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
export interface Commits extends Trees {
  commit(tree: string, parents: string[], message: string): Promise<string>;
  /** Whether `descendant` has all of these in its history. */
  contains(descendant: string, commits: string[]): Promise<boolean>;
  resolve(name: string): Promise<string | undefined>;
}

/** The folder that a person works in. It carries out steps, and holds no rule about when they may be taken. */
export interface PersonCheckout {
  readonly root: string;
  /** The machine and the folder. */
  readonly name: string;
  readonly commits: Commits;

  /** Resolves, with the way to end the turn, once no other process or window is changing the checkout. */
  takeTurn(onWait: () => void, signal: AbortSignal): Promise<() => Promise<void>>;
  readAttempt(): Promise<Attempt | undefined>;
  /** With none, the last one is forgotten. */
  noteAttempt(attempt: Attempt | undefined): Promise<void>;

  branch(): Promise<string | undefined>;
  state(): Promise<CheckoutState>;
  /** The tree of the files as they are, in which those of `tracked` count even if they are ignored. */
  readFiles(tracked: string): Promise<string>;
  /** The paths at which the index differs from a commit. */
  stagedAgainst(commit: string): Promise<string[]>;
  /** The tree that the index holds. */
  stagedTree(): Promise<string>;
  /** The paths whose changes git status would not show, as outside a sparse checkout's folders. */
  unwatched(paths: string[]): Promise<string[]>;
  /** A merge, rebase or the like that the person is in the middle of. */
  unfinishedWork(): Promise<string | undefined>;
  /** Another worktree in which the branch is checked out. */
  worktreeOf(branch: string): Promise<string | undefined>;
  /** Whether another branch, a tag or a remote has the branch's commit, or may have it. */
  isShared(commit: string, branch: string): Promise<boolean>;
  /** The added files in whose place the person has one that git ignores. */
  ignoredInTheWay(files: ChangedFile[]): Promise<string[]>;
  /** The files that must go through a git filter other than LFS. */
  filtered(files: ChangedFile[]): Promise<string[]>;
  changedHooks(from: string, to: string, files: ChangedFile[]): Promise<string[]>;
  changedSettings(from: string, to: string, files: ChangedFile[]): Promise<ChangedSetting[]>;

  /** Until they are allowed, the settings keep the values that they have now. */
  holdSettings(settings: ChangedSetting[]): Promise<void>;
  allowSettings(settings: ChangedSetting[]): Promise<void>;
  /** Lets the person give these values themselves later. One that their files have already stays held. */
  dropHolds(settings: ChangedSetting[]): Promise<void>;
  /** Saves a commit under a ref, for `KEEP_DAYS` or until the ticket is erased. */
  keep(ticket: string, commit: string): Promise<void>;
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
