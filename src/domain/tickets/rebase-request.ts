import * as z from "zod";
import { Base } from "./worktree";

/**
 * A person has asked the runtime to put a ticket's changes on the base `onto`, and to check them. The model is called
 * only to resolve a conflict or fix a failure. Stored records call this an `errand`.
 */
export const RebaseRequest = z.object({
  /** Ids count from 1 within each ticket. */
  id: z.number(),
  onto: Base,
  /** This earlier result on that base is used in place of the current files. */
  backTo: z.hex().optional(),
  /** What people have changed between these two commits of the remote's branch is merged into the files. */
  absorb: z.object({ from: z.hex(), to: z.hex() }).optional(),
});
export type RebaseRequest = z.infer<typeof RebaseRequest>;
