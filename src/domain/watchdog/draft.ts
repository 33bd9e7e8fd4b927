import * as z from "zod";
import { RoutingChoices } from "../messages/routing-case";
import type { Trigger } from "../messages/trigger";

/** All that a draft can do. Neither can widen anything: a rule only ignores, and the guard checks what advice leads to. */
export const RouterTuning = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("rule"), place: z.string(), from: z.string(), startsWith: z.string() }),
  /** An addition to the Router's prompt. */
  z.object({ kind: z.literal("advice"), text: z.string() }),
]);
export type RouterTuning = z.infer<typeof RouterTuning>;
export type IgnoreRule = Extract<RouterTuning, { kind: "rule" }>;

/** A past trigger that a draft would have decided otherwise. */
export const RoutingDifference = z.object({
  trigger: z.string(),
  was: RoutingChoices,
  would: RoutingChoices,
  /** A person made that decision, or work has come of it. */
  confirmed: z.boolean(),
  /** The model had been overruled on it, and would now agree with the person. */
  mended: z.boolean(),
});
export type RoutingDifference = z.infer<typeof RoutingDifference>;

export const TuningDraft = z.object({
  id: z.string(),
  tuning: RouterTuning,
  /** The triggers that it was drawn from. */
  examples: z.array(z.string()),
  replayed: z.number(),
  differences: z.array(RoutingDifference),
  status: z.enum(["proposed", "applied", "dismissed", "reverted", "erased"]),
  at: z.number(),
});
export type TuningDraft = z.infer<typeof TuningDraft>;

/** A rule never touches what is addressed to us. */
export function matchesIgnoreRule({ place, from, startsWith }: IgnoreRule, trigger: Trigger): boolean {
  const unasked = trigger.overheard === true && !trigger.handedBack;
  return unasked && trigger.place === place && trigger.from === from && trigger.text.startsWith(startsWith);
}
