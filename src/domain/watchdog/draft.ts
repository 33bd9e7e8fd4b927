import * as z from "zod";
import { RoutingChoices } from "../messages/routing-case";
import type { Trigger } from "../messages/trigger";

/** A draft cannot widen any permission: a rule only ignores messages, and the Router's guard still applies. */
const RouterTuning = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("rule"), place: z.string(), from: z.string(), startsWith: z.string() }),
  /** Advice is added to the Router's prompt. */
  z.object({ kind: z.literal("advice"), text: z.string() }),
]);
export type IgnoreRule = Extract<z.infer<typeof RouterTuning>, { kind: "rule" }>;

/** With the draft applied, this past trigger would have been decided differently. */
export const RoutingDifference = z.object({
  trigger: z.string(),
  was: RoutingChoices,
  would: RoutingChoices,
  /** A person made the past decision, or work has come of it. */
  confirmed: z.boolean(),
  /** A person had overruled the model on this trigger, and with the draft the model would agree with the person. */
  mended: z.boolean(),
});
export type RoutingDifference = z.infer<typeof RoutingDifference>;

export const TuningDraft = z.object({
  id: z.string(),
  tuning: RouterTuning,
  /** The draft was drawn from these triggers. */
  examples: z.array(z.string()),
  replayed: z.number(),
  differences: z.array(RoutingDifference),
  status: z.enum(["proposed", "applied", "dismissed", "reverted", "erased"]),
  at: z.number(),
});
export type TuningDraft = z.infer<typeof TuningDraft>;

/** A rule never applies to a message that is addressed to Superagent. */
export function matchesIgnoreRule({ place, from, startsWith }: IgnoreRule, trigger: Trigger): boolean {
  const unasked = trigger.overheard === true && !trigger.handedBack;
  return unasked && trigger.place === place && trigger.from === from && trigger.text.startsWith(startsWith);
}
