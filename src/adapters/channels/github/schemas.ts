import * as z from "zod";
import { Time } from "../answers";

// The fields of GitHub's answers that are used.

const text = z.string().nullish();

export const User = z.object({ login: z.string(), type: z.string().optional() });
export type User = z.infer<typeof User>;

/** A message whose author cannot be read counts as nobody's. */
const Author = User.nullable().catch(null);

export const Written = z.object({
  id: z.number(),
  node_id: z.string(),
  user: Author,
  body: text,
  html_url: z.string(),
  created_at: Time,
  updated_at: Time,
});
export type Written = z.infer<typeof Written>;

export const Issue = Written.extend({ number: z.number(), title: z.string(), pull_request: z.object({}).nullish() });
export type Issue = z.infer<typeof Issue>;

export const IssueComment = Written.extend({ issue_url: z.string() });
export type IssueComment = z.infer<typeof IssueComment>;

export const Review = Written.omit({ created_at: true, updated_at: true }).extend({
  state: z.string(),
  submitted_at: Time.nullish(),
});
export type Review = z.infer<typeof Review>;

export const LineComment = Written.extend({
  path: z.string(),
  line: z.number().nullish(),
  diff_hunk: z.string(),
  in_reply_to_id: z.number().nullish(),
  pull_request_url: z.string(),
});
export type LineComment = z.infer<typeof LineComment>;

export const IssueEvent = z.object({
  id: z.number(),
  event: z.string(),
  actor: Author,
  created_at: Time,
  label: z.object({ name: text }).nullish(),
  issue: Issue.nullish(),
});
export type IssueEvent = z.infer<typeof IssueEvent>;

export const WithId = z.object({ id: z.number() });

const Side = z.object({ ref: z.string(), sha: z.string(), repo: WithId.nullable() });

export const PullRequest = z.object({
  number: z.number(),
  html_url: z.string(),
  state: z.string(),
  merged_at: text,
  head: Side,
  base: Side,
});
export type PullRequest = z.infer<typeof PullRequest>;

export const CheckRun = z.object({
  id: z.number(),
  name: z.string(),
  conclusion: text,
  html_url: text,
  app: z.object({ slug: text }).nullish(),
  output: z.object({ title: text, summary: text, text }).nullish(),
});
export type CheckRun = z.infer<typeof CheckRun>;

export const Status = z.object({ context: z.string(), state: z.string(), description: text, target_url: text });

export const Repository = z.object({ fork: z.boolean(), name: z.string(), owner: User });

export const Permission = z.object({ permission: z.string() });

export const Editors = z.object({
  data: z.object({ nodes: z.array(z.object({ editor: User.nullish() }).nullable()) }).nullish(),
  errors: z.array(z.object({ type: text })).optional(),
});
