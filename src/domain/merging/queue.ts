import * as z from "zod";

/** A person's yes: this commit of the ticket may land on this branch, in this checkout. */
export const QueuedLanding = z.object({
  ticket: z.string(),
  commit: z.hex(),
  branch: z.string(),
  checkout: z.string(),
  by: z.string(),
  /** The person said yes beforehand, through this landing rule. */
  rule: z.string().optional(),
});
export type QueuedLanding = z.infer<typeof QueuedLanding>;
