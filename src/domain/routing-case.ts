import * as z from "zod";
import { Action, type Decision } from "./evaluation";
import { Specialist } from "./specialist";
import { Status } from "./ticket";
import type { Trigger } from "./trigger";

const spoken = { from: z.string(), place: z.string(), thread: z.string(), text: z.string() };

export const Choices = z.array(
  z.object({ action: Action, ticket: z.string().optional(), silent: z.boolean().optional() }),
);
export type Choices = z.infer<typeof Choices>;

/** One message, what the Router could see when it came, and what should be decided. */
export const RoutingCase = z.strictObject({
  id: z.string(),
  /** These two are for its readers. */
  kind: z.string().optional(),
  why: z.string().optional(),
  tickets: z
    .array(
      z.object({
        id: z.hex().min(4),
        title: z.string(),
        scope: z.string(),
        status: Status,
        requester: z.string(),
        place: z.string(),
        thread: z.string(),
        pr: z.number().optional(),
        minutesAgo: z.number().optional(),
      }),
    )
    .default([]),
  recent: z.array(z.object({ ...spoken, minutesAgo: z.number(), stranger: z.boolean().optional() })).default([]),
  message: z.strictObject({
    ...spoken,
    allowed: z.boolean().default(true),
    addressed: z.boolean().default(true),
    background: z.string().optional(),
    handedBackBy: z.string().optional(),
  }),
  investigations: z.boolean().default(false),
  /** In any order. */
  expect: Choices.min(1),
  reply: z.enum(["optional", "required", "forbidden"]).default("optional"),
});
export type RoutingCase = z.infer<typeof RoutingCase>;

/** What this repository adds to every case. */
export const Setting = z.object({
  memory: z.array(z.string()),
  advice: z.array(z.string()),
  specialists: z.array(Specialist),
});
export type Setting = z.infer<typeof Setting>;

/** What came of a case. With no `choices`, it was held for a person. */
export interface Rehearsal {
  by: "rule" | "model";
  choices: Choices;
  replied: boolean;
  reason: string;
}

/** Decisions, less what differs each time that the same one is made. */
export function choicesOf(decisions: Decision[], { overheard, handedBack }: Trigger): Choices {
  // A person may have had one part of a split message ignored. The Router would leave that part out.
  const acts = decisions.filter(({ action }) => action !== "ignore");
  return (acts.length > 0 ? acts : decisions.slice(0, 1)).map(({ action, ticket }) => {
    if (action === "accept") return { action, silent: overheard === true && !handedBack };
    return action === "ignore" ? { action } : { action, ticket: ticket ?? undefined };
  });
}

export function sameChoices(one: Choices, other: Choices): boolean {
  const spelt = (choices: Choices): string =>
    choices
      .map(({ action, ticket = "", silent = false }) => `${action} ${ticket} ${silent}`)
      .sort()
      .join();
  return spelt(one) === spelt(other);
}
