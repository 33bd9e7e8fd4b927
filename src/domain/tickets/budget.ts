import * as z from "zod";
import { formatDollarLimit } from "../../lib/format";
import { formatCount } from "../../lib/text";
import type { Spend } from "../sessions/spend";

export interface Budget {
  usd: number;
  tokens: number;
  steps?: number;
  editorCalls?: number;
}

/** What one repository adds to the machine's cost for a day. */
export const DayCost = z.object({
  endsAt: z.number(),
  costUsd: z.number(),
  estimatedUsd: z.number(),
  /** What the whole machine had spent when a person last allowed it more, in this repository. */
  renewedAtUsd: z.number(),
});
export type DayCost = z.infer<typeof DayCost>;

export interface DayBudget extends Budget {
  /** The limit for all of the machine's repositories together, with what the others have spent. */
  machine?: { usd: number; elsewhere: DayCost[] };
}

export interface Budgets {
  ticket: Budget;
  investigation: Budget;
  day: DayBudget;
}

export interface ExceededLimit {
  /** Describes the limit in words. */
  limit: string;
  /** The limit is in dollars, and estimated costs helped to use it up. */
  estimated?: true;
  /** The limit is that of all the machine's repositories together. */
  machine?: true;
}

/** Returns the limit that is used up. Only spending since the budget was last renewed counts. */
export function findExceededLimit(budget: Budget, spend: Spend, renewedAt: Spend): ExceededLimit | undefined {
  const { usd, tokens, steps = Infinity, editorCalls = Infinity } = budget;
  const sinceRenewal = (field: keyof Spend): number => (spend[field] ?? 0) - (renewedAt[field] ?? 0);
  if (sinceRenewal("costUsd") >= usd)
    return { limit: formatDollarLimit(usd), ...(sinceRenewal("estimatedUsd") > 0 && { estimated: true }) };
  if (sinceRenewal("inputTokens") + sinceRenewal("outputTokens") >= tokens)
    return { limit: formatCount(tokens, "token") };
  if (sinceRenewal("calls") >= steps) return { limit: formatCount(steps, "step") };
  if (sinceRenewal("editorCalls") >= editorCalls)
    return { limit: `${formatCount(editorCalls, "call")} to VS Code's models` };
  return undefined;
}

/** Adds up the repositories' costs for the day that ends at `endsAt`. The latest renewal in any of them counts. */
export function sumDayCosts(costs: DayCost[], endsAt: number): Omit<DayCost, "endsAt"> {
  const ofDay = costs.filter((cost) => cost.endsAt === endsAt);
  return {
    costUsd: ofDay.reduce((sum, { costUsd }) => sum + costUsd, 0),
    estimatedUsd: ofDay.reduce((sum, { estimatedUsd }) => sum + estimatedUsd, 0),
    renewedAtUsd: Math.max(0, ...ofDay.map(({ renewedAtUsd }) => renewedAtUsd)),
  };
}

export function findExceededMachineLimit({ machine }: DayBudget, own: DayCost): ExceededLimit | undefined {
  if (!machine) return undefined;
  const { costUsd, estimatedUsd, renewedAtUsd } = sumDayCosts([own, ...machine.elsewhere], own.endsAt);
  if (costUsd - renewedAtUsd < machine.usd) return undefined;
  return { limit: formatDollarLimit(machine.usd), machine: true, ...(estimatedUsd > 0 && { estimated: true }) };
}

/** A day ends at midnight in the local time of the process that runs the runtime. */
export function getEndOfDay(at: number): number {
  return new Date(at).setHours(24, 0, 0, 0);
}
