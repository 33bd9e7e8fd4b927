import * as z from "zod";

/** The base holds the files that a ticket starts from. */
export const Base = z.discriminatedUnion("kind", [
  /** `commit` is `head` plus the person's uncommitted changes, or `head` itself if there were none. */
  z.object({
    kind: z.literal("commit"),
    commit: z.hex(),
    head: z.hex(),
    /** The ticket is to be merged into this branch. There is none if HEAD was detached. */
    branch: z.string().optional(),
    /** The requester had opened this subfolder of the repository. */
    folder: z.string().optional(),
    /** The commit comes from a fork, so anyone may have written its files. */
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
  /** A ticket with no repository works in an empty folder, and has no branch. */
  branch: z.string().nullable(),
  base: Base,
});
export type Worktree = z.infer<typeof Worktree>;

export const ChangedFile = z.object({
  path: z.string(),
  change: z.enum(["added", "modified", "deleted"]),
  /** An added file may name the deleted file that had much the same content. */
  renamedFrom: z.string().optional(),
  /** Holds git's file modes, such as 100755, if they differ or if an added file is not a plain file. */
  modes: z.object({ base: z.string(), result: z.string() }).optional(),
  /** The checkout's git hooks run this file, or are configured by it. */
  isHook: z.boolean().optional(),
  /** Counts the lines that differ. A binary file, a link, a submodule and an earlier release's result have no count. */
  lines: z.object({ added: z.number(), removed: z.number() }).optional(),
  /** Holds what the base's `linguist-generated` attribute says of the file, if it says anything. */
  generated: z.boolean().optional(),
  /** Lists how a manifest's packages differ, such as `+ left-pad ^1.3.0`. It is absent if they could not be read. */
  packages: z.array(z.string()).optional(),
});
export type ChangedFile = z.infer<typeof ChangedFile>;

/** A ticket's changes are the difference between its base and a commit. */
export const CommitRange = z.object({
  ticket: z.hex().min(1),
  base: Base,
  commit: z.hex(),
  /** These earlier changes of the ticket are put on `base` first, so that the range holds only what is new. */
  since: z.object({ base: Base, commit: z.hex() }).optional(),
});
export type CommitRange = z.infer<typeof CommitRange>;
