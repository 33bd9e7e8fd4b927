// The fields of GitHub's responses that Superagent reads.
import * as z from "zod";
import { ForgeEntity, ForgeTimestamp } from "../forge-responses";

const optionalText = z.string().nullish();

export const GitHubUser = z.object({ login: z.string(), type: z.string().optional() });
export type GitHubUser = z.infer<typeof GitHubUser>;

/** An author that cannot be parsed counts as a deleted account. */
const GitHubAuthor = GitHubUser.nullable().catch(null);

/** The fields that issues and all kinds of comments share. */
export const GitHubMessage = ForgeEntity.extend({
  node_id: z.string(),
  user: GitHubAuthor,
  body: optionalText.transform((body) => body ?? ""),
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

export const GitHubIssueEvent = ForgeEntity.extend({
  event: z.string(),
  actor: GitHubAuthor,
  created_at: ForgeTimestamp,
  label: z.object({ name: optionalText }).nullish(),
  issue: GitHubIssue.nullish(),
});
export type GitHubIssueEvent = z.infer<typeof GitHubIssueEvent>;

const GitHubBranch = z.object({ ref: z.string(), sha: z.string(), repo: ForgeEntity.nullable() });

export const GitHubPull = z.object({
  number: z.number(),
  html_url: z.string(),
  state: z.string(),
  merged_at: optionalText,
  head: GitHubBranch,
  base: GitHubBranch,
});
export type GitHubPull = z.infer<typeof GitHubPull>;

export const GitHubCheckRun = ForgeEntity.extend({
  name: z.string(),
  conclusion: optionalText,
  html_url: optionalText,
  app: z.object({ slug: optionalText }).nullish(),
  output: z.object({ title: optionalText, summary: optionalText, text: optionalText }).nullish(),
});
export type GitHubCheckRun = z.infer<typeof GitHubCheckRun>;

export const GitHubCommitStatus = z.object({
  context: z.string(),
  state: z.string(),
  description: optionalText,
  target_url: optionalText,
});

export const GitHubRepositoryInfo = z.object({ fork: z.boolean(), name: z.string(), owner: GitHubUser });

export const GitHubPermission = z.object({ permission: z.string() });

export const GitHubEditors = z.object({
  data: z.object({ nodes: z.array(z.object({ editor: GitHubUser.nullish() }).nullable()) }).nullish(),
  errors: z.array(z.object({ type: optionalText })).optional(),
});
