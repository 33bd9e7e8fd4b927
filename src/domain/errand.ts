import * as z from "zod";
import { Base } from "./worktree";

/**
 * Work on a ticket's files that a person has asked of the runtime: take what `commit` changed since `from`, put it on
 * `onto`, and check it. The model is called only to resolve a conflict or mend a failure.
 */
export const Errand = z.object({
  /** Counts from 1 within its ticket. */
  id: z.number(),
  purpose: z.enum(["update", "goBack"]),
  commit: z.hex(),
  from: Base,
  onto: Base,
});
export type Errand = z.infer<typeof Errand>;
