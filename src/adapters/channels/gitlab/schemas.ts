import * as z from "zod";
import { Time } from "../answers";

// The fields of GitLab's answers that are used.

export const WithId = z.object({ id: z.number() });

export const User = z.object({ id: z.number(), username: z.string() });
export type User = z.infer<typeof User>;

export const ProjectInfo = WithId.extend({ forked_from_project: WithId.nullish() });

/** An issue or a merge request. */
export const Subject = z.object({
  iid: z.number(),
  title: z.string(),
  description: z.string().nullish(),
  author: User,
  labels: z.array(z.unknown()),
  confidential: z.boolean().optional(),
  web_url: z.string(),
  created_at: Time,
  updated_at: Time,
});
export type Subject = z.infer<typeof Subject>;

export const MergeRequest = z.object({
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

export const Discussion = z.object({
  id: z.string(),
  notes: z
    .array(
      z.object({
        id: z.number(),
        body: z.string(),
        author: User,
        system: z.boolean(),
        created_at: Time,
        internal: z.boolean().nullish(),
        resolvable: z.boolean().nullish(),
        position: z
          .object({ new_path: z.string().nullish(), new_line: z.union([z.number(), z.string()]).nullish() })
          .nullish(),
      }),
    )
    .default([]),
});

export const LabelEvent = z.object({
  id: z.number(),
  action: z.string(),
  user: User.nullish(),
  label: z.object({ name: z.string() }).nullish(),
  created_at: Time,
});

export const Member = z.object({ access_level: z.number() });

export const Commit = z.object({ parent_ids: z.array(z.string()).nullish() });

export const Job = z.object({
  id: z.number(),
  name: z.string(),
  web_url: z.string().optional(),
  allow_failure: z.boolean().optional(),
});
