import * as z from "zod";

/** The API command that caused a record of the journal. */
export const RecordOrigin = z.object({
  /** Who called it. */
  by: z.string(),
  command: z.string(),
  /** The client's id for the call, by which a repeat is recognised. */
  call: z.string().optional(),
});
export type RecordOrigin = z.infer<typeof RecordOrigin>;

/** Something that a person has decided. It holds ids and no text, so erasure leaves it. */
export const PersonDecision = z.object({
  id: z.number(),
  at: z.number(),
  by: z.string(),
  /** A verb in the past tense, such as `stopped`. */
  action: z.string(),
  ticket: z.string().nullable(),
  /** The trigger, note, draft, approval, need or device that it is about. */
  subject: z.string().nullable(),
});
export type PersonDecision = z.infer<typeof PersonDecision>;
