import * as z from "zod";

/** A finding is a problem that the Watchdog has seen. */
export const Finding = z.object({
  id: z.number(),
  kind: z.enum(["silent", "loop", "stuck", "drift", "queue", "channel", "outbox", "provider", "disk", "spend", "self"]),
  /** A finding about a Worker names the ticket. */
  ticket: z.string().optional(),
  /** Names the channel that the finding is about, if its kind can apply to several. */
  channel: z.string().optional(),
  evidence: z.array(z.string()),
  /** Says what the Watchdog has done about the Worker. */
  step: z.enum(["nudged", "restarted", "held"]).optional(),
  at: z.number(),
  open: z.boolean(),
});
export type Finding = z.infer<typeof Finding>;

/** A nudge tells a Worker about a finding. */
export const Nudge = z.object({ finding: z.number(), text: z.string() });
export type Nudge = z.infer<typeof Nudge>;
