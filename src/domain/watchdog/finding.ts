import * as z from "zod";

/** Something that the Watchdog has seen to be wrong. */
export const Finding = z.object({
  id: z.number(),
  kind: z.enum(["silent", "loop", "stuck", "drift", "queue", "channel", "outbox", "provider", "disk", "spend", "self"]),
  /** The ticket that a finding on a Worker is about. */
  ticket: z.string().optional(),
  /** Which of its kind it is about, if there are several. */
  channel: z.string().optional(),
  evidence: z.array(z.string()),
  /** What the Watchdog has done about a Worker. */
  step: z.enum(["nudged", "restarted", "held"]).optional(),
  at: z.number(),
  open: z.boolean(),
});
export type Finding = z.infer<typeof Finding>;

/** What a Worker is told of a finding. */
export const Nudge = z.object({ finding: z.number(), text: z.string() });
export type Nudge = z.infer<typeof Nudge>;
