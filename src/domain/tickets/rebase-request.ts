import * as z from "zod";
import { Base } from "./worktree";

/**
 * Work on a ticket's files that a person has asked of the runtime: put the ticket's changes on the base `onto`, and
 * check them. The model is called only to resolve a conflict or mend a failure.
 */
export const RebaseRequest = z.object({
  /** Counts from 1 within its ticket. */
  id: z.number(),
  onto: Base,
  /** An earlier result on that base, to take in place of the files as they are. */
  backTo: z.hex().optional(),
  /** Two commits of the remote's branch. What people have changed between them is taken into the files. */
  absorb: z.object({ from: z.hex(), to: z.hex() }).optional(),
});
export type RebaseRequest = z.infer<typeof RebaseRequest>;
