import * as z from "zod";
import { ReplyAddress } from "../messages/trigger";
import { ChangedFile } from "../tickets/worktree";
import { Evidence } from "../verification/evidence";

/** What is said, whoever hears it. */
export const ReplyContent = z.object({
  kind: z.enum(["ack", "progress", "question", "result", "notice"]),
  ticket: z.string().nullable(),
  /** The one that it answers, if the Router says it. */
  trigger: z.string().optional(),
  text: z.string(),
  details: z.string().optional(),
  files: z.array(ChangedFile).optional(),
  evidence: Evidence.optional(),
  options: z.array(z.string()).optional(),
  /** The approval or budget that it asks for. */
  need: z.string().optional(),
});
export type ReplyContent = z.infer<typeof ReplyContent>;

export const Reply = ReplyContent.extend({
  ...ReplyAddress.shape,
  id: z.number(),
  at: z.number(),
  /** It has left the outbox, also if it was `withheld` for this reason. */
  delivered: z.boolean(),
  withheld: z.string().optional(),
});
export type Reply = z.infer<typeof Reply>;
