import * as z from "zod";
import { Choices } from "./routing-case";
import type { Trigger } from "./trigger";

/** All that a draft can do. Neither can widen anything: a rule only ignores, and the guard checks what advice leads to. */
export const Tuning = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("rule"), place: z.string(), from: z.string(), startsWith: z.string() }),
  /** An addition to the Router's prompt. */
  z.object({ kind: z.literal("advice"), text: z.string() }),
]);
export type Tuning = z.infer<typeof Tuning>;
export type Rule = Extract<Tuning, { kind: "rule" }>;

/** A past trigger that a draft would have decided otherwise. */
export const Difference = z.object({
  trigger: z.string(),
  was: Choices,
  would: Choices,
  /** A person made that decision, or work has come of it. */
  confirmed: z.boolean(),
  /** The model had been overruled on it, and would now agree with the person. */
  mended: z.boolean(),
});
export type Difference = z.infer<typeof Difference>;

export const Draft = z.object({
  id: z.string(),
  tuning: Tuning,
  /** The triggers that it was drawn from. */
  examples: z.array(z.string()),
  replayed: z.number(),
  differences: z.array(Difference),
  status: z.enum(["proposed", "applied", "dismissed", "reverted", "erased"]),
  at: z.number(),
});
export type Draft = z.infer<typeof Draft>;

/** A rule never touches what is addressed to us. */
export function matches({ place, from, startsWith }: Rule, trigger: Trigger): boolean {
  const unasked = trigger.overheard === true && !trigger.handedBack;
  return unasked && trigger.place === place && trigger.from === from && trigger.text.startsWith(startsWith);
}
