import * as z from "zod";
import { ReplyAddress } from "../messages/trigger";
import { Review } from "../review/review";
import { ChangedFile } from "../tickets/worktree";
import { Evidence } from "../verification/evidence";

/** Holds what a reply says, apart from where it goes. */
export const ReplyContent = z.object({
  kind: z.enum(["ack", "progress", "question", "result", "notice"]),
  ticket: z.string().nullable(),
  /** A reply from the Router names the trigger that it answers. */
  trigger: z.string().optional(),
  text: z.string(),
  details: z.string().optional(),
  files: z.array(ChangedFile).optional(),
  evidence: Evidence.optional(),
  options: z.array(z.string()).optional(),
  /** The reply asks for this approval or budget need. */
  need: z.string().optional(),
});
export type ReplyContent = z.infer<typeof ReplyContent>;

export const Reply = ReplyContent.extend({
  ...ReplyAddress.shape,
  id: z.number(),
  at: z.number(),
  /** A reply that has evidence also has the review of that result, if there is one. */
  review: Review.optional(),
  /** The reply has left the outbox: it was either sent, or held back for the reason in `withheld`. */
  delivered: z.boolean(),
  withheld: z.string().optional(),
});
export type Reply = z.infer<typeof Reply>;
