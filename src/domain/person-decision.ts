import * as z from "zod";

/** Names the API command that caused a record of the journal. */
export const RecordOrigin = z.object({
  /** The person who called the command. */
  by: z.string(),
  command: z.string(),
  /** The client gives each call an id, so that a repeated call is recognised. */
  call: z.string().optional(),
});
export type RecordOrigin = z.infer<typeof RecordOrigin>;

/** A decision holds ids and no text, so erasure leaves it in place. */
export const PersonDecision = z.object({
  id: z.number(),
  at: z.number(),
  by: z.string(),
  /** The action is a verb in the past tense, such as `stopped`. */
  action: z.string(),
  ticket: z.string().nullable(),
  /** The decision is about this trigger, note, draft, approval, need, device or rule. */
  subject: z.string().nullable(),
  /** The person decided beforehand, through this landing rule. */
  rule: z.string().optional(),
});
export type PersonDecision = z.infer<typeof PersonDecision>;
