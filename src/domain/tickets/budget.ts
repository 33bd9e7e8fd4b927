import { formatDollarLimit } from "../../lib/format";
import { formatCount } from "../../lib/text";
import type { Spend } from "../sessions/spend";

export interface Budget {
  usd: number;
  tokens: number;
  steps?: number;
}

export type Budgets = Record<"ticket" | "investigation" | "day", Budget>;

/** Returns the limit that is used up, in words. Only spending since the budget was last renewed counts. */
export function findExceededLimit(budget: Budget, spend: Spend, renewedAt: Spend): string | undefined {
  const { usd, tokens, steps = Infinity } = budget;
  const sinceRenewal = (field: keyof Spend): number => spend[field] - renewedAt[field];
  if (sinceRenewal("costUsd") >= usd) return formatDollarLimit(usd);
  if (sinceRenewal("inputTokens") + sinceRenewal("outputTokens") >= tokens) return formatCount(tokens, "token");
  if (sinceRenewal("calls") >= steps) return formatCount(steps, "step");
  return undefined;
}

/** A day ends at midnight in the local time of the process that runs the runtime. */
export function getEndOfDay(at: number): number {
  return new Date(at).setHours(24, 0, 0, 0);
}
