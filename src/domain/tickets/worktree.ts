import * as z from "zod";

/** Where a ticket's files come from. */
export const Base = z.discriminatedUnion("kind", [
  /** `commit` is `head` plus the person's uncommitted changes, or `head` itself if there were none. */
  z.object({
    kind: z.literal("commit"),
    commit: z.hex(),
    head: z.hex(),
    /** Where the ticket is to be merged. Absent if HEAD was detached. */
    branch: z.string().optional(),
    /** The folder below the top that the requester had opened. */
    folder: z.string().optional(),
    /** It is a fork's, so anyone may have written its files. */
    foreign: z.boolean().optional(),
  }),
  z.object({ kind: z.literal("empty"), why: z.enum(["no-repository", "no-commit"]) }),
]);
export type Base = z.infer<typeof Base>;

export function isFromFork(base: Base | null): boolean {
  return base?.kind === "commit" && base.foreign === true;
}

export const Worktree = z.object({
  path: z.string(),
  /** Null for the empty folder of a ticket that has no repository. */
  branch: z.string().nullable(),
  base: Base,
});
export type Worktree = z.infer<typeof Worktree>;

export const ChangedFile = z.object({
  path: z.string(),
  change: z.enum(["added", "modified", "deleted"]),
  /** On an added file: the deleted one that has much the same content. */
  renamedFrom: z.string().optional(),
  /** Git's modes for it, such as 100755, if they differ or an added file is no plain one. */
  modes: z.object({ base: z.string(), result: z.string() }).optional(),
  /** The checkout's git hooks run it, or are configured by it. */
  isHook: z.boolean().optional(),
});
export type ChangedFile = z.infer<typeof ChangedFile>;

/** What a ticket changed: the difference between two commits. */
export const CommitRange = z.object({ ticket: z.hex().min(1), base: Base, commit: z.hex() });
export type CommitRange = z.infer<typeof CommitRange>;
