import * as z from "zod";

/** What stands where erased text was. */
export const ERASED = "[erased]";

/** The ids of all that one erasure takes. */
export const Erasure = z.object({
  thread: z.string().optional(),
  tickets: z.array(z.string()),
  triggers: z.array(z.string()),
  notes: z.array(z.string()),
  drafts: z.array(z.string()),
  attachments: z.array(z.string()),
});
export type Erasure = z.infer<typeof Erasure>;
