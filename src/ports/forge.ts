import type { PullRequest } from "../domain/merging/pull-request";

export interface PullRequestState extends PullRequest {
  state: "open" | "merged" | "closed";
  /** Undefined if it is in a fork. */
  branch: string | undefined;
  target: string;
  head: string;
  /** Where the remote has its head, also for a fork. */
  ref: string;
}

export interface FailedForgeCheck {
  name: string;
  url?: string;
  readLog(): Promise<string>;
}

export interface NewPullRequest {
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
  readonly channel: PullRequest["channel"];
  /** Whether its API answers just now. */
  isUp(): Promise<boolean>;
  getPullRequest(number: number): Promise<PullRequestState>;
  /** Returns the branch's pull request if it has one already. */
  openPullRequest(opening: NewPullRequest): Promise<PullRequest>;
  /** The checks whose latest run on its head has failed. */
  listFailedChecks(pull: PullRequestState): Promise<FailedForgeCheck[]>;
}
