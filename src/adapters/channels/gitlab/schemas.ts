// The fields of GitLab's responses that Superagent reads.
import * as z from "zod";
import { ForgeEntity, ForgeTimestamp } from "../forge-responses";

export const GitLabUser = ForgeEntity.extend({ username: z.string() });
export type GitLabUser = z.infer<typeof GitLabUser>;

export const GitLabProjectInfo = ForgeEntity.extend({
  forked_from_project: ForgeEntity.nullish(),
  only_allow_merge_if_all_discussions_are_resolved: z.boolean().nullish(),
});

/** "Issuable" is GitLab's word for an issue or a merge request. Its `iid` is the number that people see. */
export const GitLabIssuable = z.object({
  iid: z.number(),
  title: z.string(),
  description: z.string().nullish(),
  author: GitLabUser,
  labels: z.array(z.unknown()),
  confidential: z.boolean().optional(),
  web_url: z.string(),
  created_at: ForgeTimestamp,
  updated_at: ForgeTimestamp,
});
export type GitLabIssuable = z.infer<typeof GitLabIssuable>;

const Pipeline = ForgeEntity.extend({ sha: z.string(), status: z.string(), project_id: z.number().optional() });

export const GitLabMergeRequest = z.object({
  iid: z.number(),
  web_url: z.string(),
  state: z.string(),
  source_project_id: z.number().nullable(),
  target_project_id: z.number(),
  source_branch: z.string(),
  target_branch: z.string(),
  sha: z.string().nullable(),
  head_pipeline: Pipeline.nullish(),
  /** GitLab fills these in some time after a push. */
  diff_refs: z.object({ base_sha: z.string(), start_sha: z.string(), head_sha: z.string() }).nullish().catch(null),
});
export type GitLabMergeRequest = z.infer<typeof GitLabMergeRequest>;

const Position = z.object({ new_path: z.string().nullish(), new_line: z.union([z.number(), z.string()]).nullish() });
const DiscussionNote = ForgeEntity.extend({
  body: z.string(),
  author: GitLabUser,
  system: z.boolean(),
  created_at: ForgeTimestamp,
  internal: z.boolean().nullish(),
  resolvable: z.boolean().nullish(),
  position: Position.nullish(),
});

export const GitLabDiscussion = z.object({ id: z.string(), notes: z.array(DiscussionNote).default([]) });

export const GitLabLabelEvent = ForgeEntity.extend({
  action: z.string(),
  user: GitLabUser.nullish(),
  label: z.object({ name: z.string() }).nullish(),
  created_at: ForgeTimestamp,
});

export const GitLabMember = z.object({ access_level: z.number() });

export const GitLabCommit = z.object({ parent_ids: z.array(z.string()).nullish() });

export const GitLabJob = ForgeEntity.extend({
  name: z.string(),
  web_url: z.string().optional(),
  allow_failure: z.boolean().optional(),
});
