import * as z from "zod";
import { Base } from "./worktree";

/** A pull request, or on GitLab a merge request. */
export const Pull = z.object({
  channel: z.enum(["github", "gitlab"]),
  number: z.number(),
  url: z.string(),
  thread: z.string(),
});
export type Pull = z.infer<typeof Pull>;

export interface PullState extends Pull {
  state: "open" | "merged" | "closed";
  /** Undefined if it is in a fork. */
  branch: string | undefined;
  target: string;
  head: string;
  /** Where the remote has its head, also for a fork. */
  ref: string;
}

export interface Failure {
  name: string;
  url?: string;
  log(): Promise<string>;
}

export interface Opening {
  install: string;
  branch: string;
  target: string;
  /** Neither has been vetted. */
  title: string;
  text: string;
  /** The issue that merging it is to close. */
  closes?: number;
  /** The owner and name of the repository that the branch was pushed to, which may be a fork. */
  source?: string;
}

export interface Forge {
  readonly channel: Pull["channel"];
  /** Whether its API answers just now. */
  isUp(): Promise<boolean>;
  pull(number: number): Promise<PullState>;
  /** Returns the branch's pull request if it has one already. */
  open(opening: Opening): Promise<Pull>;
  /** The checks whose latest run on its head has failed. */
  failures(pull: PullState): Promise<Failure[]>;
}

/** The repository's git remote, reached with the person's own credentials. */
export interface Remote {
  /** Its default branch as it is now. */
  start(): Promise<Extract<Base, { kind: "commit" }> & { branch: string }>;
  /** The same as it was last fetched, or failing that the checkout's last commit. */
  lastKnown(): Promise<Base>;
  /** Undefined if it has no such ref. */
  fetch(ref: string): Promise<string | undefined>;
  contains(descendant: string, commit: string): Promise<boolean>;
  /** A commit with the files of `files`: the same one each time, or the only parent if that has them. */
  commit(what: { files: string; parents: string[]; message: string; at: number }): Promise<string>;
  /** Never by force. */
  push(commit: string, branch: string): Promise<void>;
}

/** How far a ticket's results have got towards its pull request. */
export const Publishing = z.object({
  /** The ids of the last result that was tried, and of the last that the remote has. */
  tried: z.number(),
  pushed: z.number(),
  problem: z.string().optional(),
  /** The problem is that this forge's API does not answer at all. */
  forgeDown: z.string().optional(),
  /** The remote's branch, and the last of its commits whose changes the ticket has. */
  tip: z.object({ branch: z.string(), commit: z.hex() }).optional(),
  /** Of the last result that the branch has. Files from a base that lacks it would undo other people's commits. */
  base: Base.optional(),
  /** Results up to this one lack commits that people have pushed. */
  outdated: z.number(),
  pull: Pull.optional(),
  /** How often feedback has woken the ticket since a person last let it go on. */
  rounds: z.number(),
});
export type Publishing = z.infer<typeof Publishing>;

/** Whether the remote has the last result that was tried, whatever has become of its pull request. */
export function isPushed({ pushed, tried }: Publishing): boolean {
  return pushed > 0 && pushed >= tried;
}

/** For a list of tickets: what a `problem` has kept from happening. */
export function describeProblem(publishing: Publishing): string {
  if (!isPushed(publishing)) return "not pushed";
  return publishing.pull ? "pull request not read" : "pushed, no pull request";
}

export const NO_PROBLEM = { problem: undefined, forgeDown: undefined };

export const UNPUBLISHED: Publishing = { tried: 0, pushed: 0, outdated: 0, rounds: 0 };
