import * as z from "zod";
import { Specialist } from "../knowledge/specialist";
import { TicketStatus } from "../tickets/status";
import { RoutingAction, type RoutingDecision } from "./evaluation";
import type { Trigger } from "./trigger";

const messageFields = { from: z.string(), place: z.string(), thread: z.string(), text: z.string() };

export const RoutingChoices = z.array(
  z.object({ action: RoutingAction, ticket: z.string().optional(), silent: z.boolean().optional() }),
);
export type RoutingChoices = z.infer<typeof RoutingChoices>;

/** A test case for the Router: one message, what the Router could see when it came, and what should be decided. */
export const RoutingCase = z.strictObject({
  id: z.string(),
  /** `kind` and `why` are only for people who read the case. */
  kind: z.string().optional(),
  why: z.string().optional(),
  tickets: z
    .array(
      z.object({
        id: z.hex().min(4),
        title: z.string(),
        scope: z.string(),
        status: TicketStatus,
        requester: z.string(),
        place: z.string(),
        thread: z.string(),
        pr: z.number().optional(),
        minutesAgo: z.number().optional(),
      }),
    )
    .default([]),
  recent: z.array(z.object({ ...messageFields, minutesAgo: z.number(), stranger: z.boolean().optional() })).default([]),
  message: z.strictObject({
    ...messageFields,
    allowed: z.boolean().default(true),
    addressed: z.boolean().default(true),
    background: z.string().optional(),
    handedBackBy: z.string().optional(),
  }),
  investigations: z.boolean().default(false),
  /** The expected choices may come in any order. */
  expect: RoutingChoices.min(1),
  reply: z.enum(["optional", "required", "forbidden"]).default("optional"),
});
export type RoutingCase = z.infer<typeof RoutingCase>;

/** The repository adds this context to every case. */
export const RoutingContext = z.object({
  memory: z.array(z.string()),
  advice: z.array(z.string()),
  specialists: z.array(Specialist),
});
export type RoutingContext = z.infer<typeof RoutingContext>;

/** The Router's answer to a case. With no `choices`, the message was held for a person. */
export interface RoutingReplay {
  by: "rule" | "model";
  choices: RoutingChoices;
  replied: boolean;
  reason: string;
}

/** Reduces decisions to the parts that are the same each time, so that they can be compared. */
export function toRoutingChoices(decisions: RoutingDecision[], { overheard, handedBack }: Trigger): RoutingChoices {
  // A person may have had one part of a split message ignored. The Router would leave that part out.
  const actions = decisions.filter(({ action }) => action !== "ignore");
  return (actions.length > 0 ? actions : decisions.slice(0, 1)).map(({ action, ticket }) => {
    if (action === "accept") return { action, silent: overheard === true && !handedBack };
    return action === "ignore" ? { action } : { action, ticket: ticket ?? undefined };
  });
}

export function areSameChoices(one: RoutingChoices, other: RoutingChoices): boolean {
  const toKey = (choices: RoutingChoices): string =>
    choices
      .map(({ action, ticket = "", silent = false }) => `${action} ${ticket} ${silent}`)
      .sort()
      .join();
  return toKey(one) === toKey(other);
}
