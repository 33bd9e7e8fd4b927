import * as z from "zod";
import { ForgeTimestamp } from "../errors";

// The fields of GitLab's answers that are used.

export const GitLabEntity = z.object({ id: z.number() });

export const GitLabUser = z.object({ id: z.number(), username: z.string() });
export type GitLabUser = z.infer<typeof GitLabUser>;

export const GitLabProjectInfo = GitLabEntity.extend({ forked_from_project: GitLabEntity.nullish() });

/** An issue or a merge request. */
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

export const GitLabMergeRequest = z.object({
  iid: z.number(),
  web_url: z.string(),
  state: z.string(),
  source_project_id: z.number().nullable(),
  target_project_id: z.number(),
  source_branch: z.string(),
  target_branch: z.string(),
  sha: z.string().nullable(),
  head_pipeline: z
    .object({ id: z.number(), sha: z.string(), status: z.string(), project_id: z.number().optional() })
    .nullish(),
});

export const GitLabDiscussion = z.object({
  id: z.string(),
  notes: z
    .array(
      z.object({
        id: z.number(),
        body: z.string(),
        author: GitLabUser,
        system: z.boolean(),
        created_at: ForgeTimestamp,
        internal: z.boolean().nullish(),
        resolvable: z.boolean().nullish(),
        position: z
          .object({ new_path: z.string().nullish(), new_line: z.union([z.number(), z.string()]).nullish() })
          .nullish(),
      }),
    )
    .default([]),
});

export const GitLabLabelEvent = z.object({
  id: z.number(),
  action: z.string(),
  user: GitLabUser.nullish(),
  label: z.object({ name: z.string() }).nullish(),
  created_at: ForgeTimestamp,
});

export const GitLabMember = z.object({ access_level: z.number() });

export const GitLabCommit = z.object({ parent_ids: z.array(z.string()).nullish() });

export const GitLabJob = z.object({
  id: z.number(),
  name: z.string(),
  web_url: z.string().optional(),
  allow_failure: z.boolean().optional(),
});
