import * as z from "zod";
import { Base } from "../tickets/worktree";

/** On GitLab, this is a merge request. */
export const PullRequest = z.object({
  channel: z.enum(["github", "gitlab"]),
  number: z.number(),
  url: z.string(),
  thread: z.string(),
});
export type PullRequest = z.infer<typeof PullRequest>;

/** Records how far a ticket's results have got towards its pull request. */
export const PublishingState = z.object({
  /** `tried` is the id of the last result that was tried, and `pushed` of the last result that the remote has. */
  tried: z.number(),
  pushed: z.number(),
  problem: z.string().optional(),
  /** Names the forge, if the problem is that its API does not answer at all. */
  forgeDown: z.string().optional(),
  /** Names the remote's branch, and the last commit on it whose changes the ticket has. */
  tip: z.object({ branch: z.string(), commit: z.hex() }).optional(),
  /** The last pushed result had this base. Pushing files from an older base would undo other people's commits. */
  base: Base.optional(),
  /** Results up to this id lack commits that people have pushed. */
  outdated: z.number(),
  pull: PullRequest.optional(),
  /** The pull request has the Reviewer's findings on this result. */
  commented: z.number().optional(),
  /** Counts how often feedback has woken the ticket since a person last let it go on. */
  rounds: z.number(),
});
export type PublishingState = z.infer<typeof PublishingState>;

export function isPushed({ pushed, tried }: PublishingState): boolean {
  return pushed > 0 && pushed >= tried;
}

/** Says in a few words, for a list of tickets, what a `problem` has prevented. */
export function describePublishingProblem(publishing: PublishingState): string {
  if (!isPushed(publishing)) return "not pushed";
  return publishing.pull ? "pull request not read" : "pushed, no pull request";
}

export const NO_PUBLISHING_PROBLEM = { problem: undefined, forgeDown: undefined };

export const UNPUBLISHED: PublishingState = { tried: 0, pushed: 0, outdated: 0, rounds: 0 };
