import * as z from "zod";
import { Evidence } from "./evidence";
import { Address } from "./trigger";
import { ChangedFile } from "./worktree";

/** What is said, whoever hears it. */
export const Utterance = z.object({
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
export type Utterance = z.infer<typeof Utterance>;

export const Reply = Utterance.extend({
  ...Address.shape,
  id: z.number(),
  at: z.number(),
  /** It has left the outbox, also if it was `withheld` for this reason. */
  delivered: z.boolean(),
  withheld: z.string().optional(),
});
export type Reply = z.infer<typeof Reply>;
