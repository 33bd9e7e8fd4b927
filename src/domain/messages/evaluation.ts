import * as z from "zod";

export const RoutingAction = z.enum(["accept", "attach", "stop", "ignore"]);
export type RoutingAction = z.infer<typeof RoutingAction>;

export const Decider = z.enum(["rule", "model", "human"]);
export type Decider = z.infer<typeof Decider>;

export const RoutingDecision = z.object({
  action: RoutingAction,
  reason: z.string(),
  ticket: z.string().nullable(),
  /** The part of the message that this decision is about, if the message was split. */
  part: z.string().optional(),
});
export type RoutingDecision = z.infer<typeof RoutingDecision>;

/** One decision on a trigger. A message that holds two requests has two. */
export const Evaluation = RoutingDecision.extend({
  /** Rises with each decision. A Worker's inbox is read in this order. */
  id: z.number(),
  trigger: z.string(),
  by: Decider,
  /** Who the human was. */
  person: z.string().optional(),
  at: z.number(),
  /** False once a Worker has handed the trigger back, or a person has overruled it. */
  current: z.boolean(),
});
export type Evaluation = z.infer<typeof Evaluation>;
