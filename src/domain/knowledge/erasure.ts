import * as z from "zod";

export const ERASED = "[erased]";

/** Lists the ids of everything that one erasure removes. */
export const Erasure = z.object({
  thread: z.string().optional(),
  tickets: z.array(z.string()),
  triggers: z.array(z.string()),
  notes: z.array(z.string()),
  drafts: z.array(z.string()),
  attachments: z.array(z.string()),
});
export type Erasure = z.infer<typeof Erasure>;
