import * as z from "zod";

export const RoutingAction = z.enum(["accept", "attach", "stop", "ignore"]);
export type RoutingAction = z.infer<typeof RoutingAction>;

export const Decider = z.enum(["rule", "model", "human"]);
export type Decider = z.infer<typeof Decider>;

export const RoutingDecision = z.object({
  action: RoutingAction,
  reason: z.string(),
  ticket: z.string().nullable(),
  /** The decision is about this part of the message, if the message was split. */
  part: z.string().optional(),
});
export type RoutingDecision = z.infer<typeof RoutingDecision>;

/** An evaluation is one recorded decision on a trigger. A message that holds two requests has two evaluations. */
export const Evaluation = RoutingDecision.extend({
  /** Ids rise with each decision. A Worker's inbox is read in this order. */
  id: z.number(),
  trigger: z.string(),
  by: Decider,
  /** Names the person, if `by` is `human`. */
  person: z.string().optional(),
  at: z.number(),
  /** An evaluation stops being current when a Worker hands the trigger back, or a person overrules it. */
  current: z.boolean(),
});
export type Evaluation = z.infer<typeof Evaluation>;
