import type { PullRequest } from "../domain/merging/pull-request";
import type { PatchLine } from "../domain/review/patch-lines";

export interface PullRequestState extends PullRequest {
  state: "open" | "merged" | "closed";
  /** The branch is undefined if it is in a fork. */
  branch: string | undefined;
  target: string;
  head: string;
  /** The remote has the head commit under this ref, also for a fork. */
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
  /** The title and the text are unchecked, so the forge must sanitize them. */
  title: string;
  text: string;
  /** A draft cannot be merged until a person marks it as ready for review. */
  draft?: boolean;
  /** Merging the pull request closes this issue. */
  closes?: number;
  /** The branch was pushed to this repository (`owner/name`), which may be a fork. */
  source?: string;
}

export interface ForgeFinding {
  /** The text is one line of unchecked Markdown, so the forge must sanitize it. */
  text: string;
  /** Says where the finding is, if the pull request's diff shows its line. */
  position?: PatchLine & { path: string; oldPath: string };
}

export interface ForgeReview {
  install: string;
  /** The findings of one id are posted only once. */
  id: number;
  heading: string;
  /** The worst finding comes first. */
  findings: ForgeFinding[];
}

export interface Forge {
  readonly channel: PullRequest["channel"];
  isUp(): Promise<boolean>;
  getPullRequest(number: number): Promise<PullRequestState>;
  /** Returns the existing pull request if the branch already has one. */
  openPullRequest(pullRequest: NewPullRequest): Promise<PullRequest>;
  /** Lists the checks whose latest run on the head commit has failed. */
  listFailedChecks(pullRequest: PullRequestState): Promise<FailedForgeCheck[]>;
  /** Comments on the head commit, and neither approves nor blocks. Returns false if the forge's diff is not ready. */
  postReview(pullRequest: PullRequestState, review: ForgeReview): Promise<boolean>;
}
