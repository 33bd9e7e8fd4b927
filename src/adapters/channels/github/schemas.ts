import * as z from "zod";
import { ForgeTimestamp } from "../errors";

// The fields of GitHub's answers that are used.

const text = z.string().nullish();

export const GitHubUser = z.object({ login: z.string(), type: z.string().optional() });
export type GitHubUser = z.infer<typeof GitHubUser>;

/** A message whose author cannot be read counts as nobody's. */
const GitHubAuthor = GitHubUser.nullable().catch(null);

export const GitHubMessage = z.object({
  id: z.number(),
  node_id: z.string(),
  user: GitHubAuthor,
  body: text,
  html_url: z.string(),
  created_at: ForgeTimestamp,
  updated_at: ForgeTimestamp,
});
export type GitHubMessage = z.infer<typeof GitHubMessage>;

export const GitHubIssue = GitHubMessage.extend({
  number: z.number(),
  title: z.string(),
  pull_request: z.object({}).nullish(),
});
export type GitHubIssue = z.infer<typeof GitHubIssue>;

export const GitHubIssueComment = GitHubMessage.extend({ issue_url: z.string() });
export type GitHubIssueComment = z.infer<typeof GitHubIssueComment>;

export const GitHubReview = GitHubMessage.omit({ created_at: true, updated_at: true }).extend({
  state: z.string(),
  submitted_at: ForgeTimestamp.nullish(),
});
export type GitHubReview = z.infer<typeof GitHubReview>;

export const GitHubLineComment = GitHubMessage.extend({
  path: z.string(),
  line: z.number().nullish(),
  diff_hunk: z.string(),
  in_reply_to_id: z.number().nullish(),
  pull_request_url: z.string(),
});
export type GitHubLineComment = z.infer<typeof GitHubLineComment>;

export const GitHubIssueEvent = z.object({
  id: z.number(),
  event: z.string(),
  actor: GitHubAuthor,
  created_at: ForgeTimestamp,
  label: z.object({ name: text }).nullish(),
  issue: GitHubIssue.nullish(),
});
export type GitHubIssueEvent = z.infer<typeof GitHubIssueEvent>;

export const GitHubEntity = z.object({ id: z.number() });

const GitHubPullBranch = z.object({ ref: z.string(), sha: z.string(), repo: GitHubEntity.nullable() });

export const GitHubPullRequest = z.object({
  number: z.number(),
  html_url: z.string(),
  state: z.string(),
  merged_at: text,
  head: GitHubPullBranch,
  base: GitHubPullBranch,
});
export type GitHubPullRequest = z.infer<typeof GitHubPullRequest>;

export const GitHubCheckRun = z.object({
  id: z.number(),
  name: z.string(),
  conclusion: text,
  html_url: text,
  app: z.object({ slug: text }).nullish(),
  output: z.object({ title: text, summary: text, text }).nullish(),
});
export type GitHubCheckRun = z.infer<typeof GitHubCheckRun>;

export const GitHubCommitStatus = z.object({
  context: z.string(),
  state: z.string(),
  description: text,
  target_url: text,
});

export const GitHubRepositoryInfo = z.object({ fork: z.boolean(), name: z.string(), owner: GitHubUser });

export const GitHubPermission = z.object({ permission: z.string() });

export const GitHubEditors = z.object({
  data: z.object({ nodes: z.array(z.object({ editor: GitHubUser.nullish() }).nullable()) }).nullish(),
  errors: z.array(z.object({ type: text })).optional(),
});
