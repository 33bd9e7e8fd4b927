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
  /** The merge queue could not land the ticket. With a `failure`, the model gets the work before any check runs. */
  rejection: z
    .object({
      failure: z.string().optional(),
      /** The ticket clashes with this one, which has landed. */
      clash: z.object({ ticket: z.string(), title: z.string(), files: z.array(z.string()) }).optional(),
    })
    .optional(),
});
export type RebaseRequest = z.infer<typeof RebaseRequest>;
