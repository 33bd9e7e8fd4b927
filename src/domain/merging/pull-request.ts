import * as z from "zod";
import { Base } from "../tickets/worktree";

/** A pull request, or on GitLab a merge request. */
export const PullRequest = z.object({
  channel: z.enum(["github", "gitlab"]),
  number: z.number(),
  url: z.string(),
  thread: z.string(),
});
export type PullRequest = z.infer<typeof PullRequest>;

/** How far a ticket's results have got towards its pull request. */
export const PublishingState = z.object({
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
  pull: PullRequest.optional(),
  /** How often feedback has woken the ticket since a person last let it go on. */
  rounds: z.number(),
});
export type PublishingState = z.infer<typeof PublishingState>;

/** Whether the remote has the last result that was tried, whatever has become of its pull request. */
export function isPushed({ pushed, tried }: PublishingState): boolean {
  return pushed > 0 && pushed >= tried;
}

/** For a list of tickets: what a `problem` has kept from happening. */
export function describePublishingProblem(publishing: PublishingState): string {
  if (!isPushed(publishing)) return "not pushed";
  return publishing.pull ? "pull request not read" : "pushed, no pull request";
}

export const NO_PUBLISHING_PROBLEM = { problem: undefined, forgeDown: undefined };

export const UNPUBLISHED: PublishingState = { tried: 0, pushed: 0, outdated: 0, rounds: 0 };
