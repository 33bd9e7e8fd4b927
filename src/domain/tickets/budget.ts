import { formatDollarLimit } from "../../lib/format";
import { formatCount } from "../../lib/text";
import type { Spend } from "../sessions/spend";

export interface Budget {
  usd: number;
  tokens: number;
  steps?: number;
}

export interface Budgets {
  ticket: Budget;
  investigation: Budget;
  day: Budget;
}

/** Returns the limit that is used up, in words. Only spending since the budget was last renewed counts. */
export function findExceededLimit(budget: Budget, spend: Spend, renewedAt: Spend): string | undefined {
  const tokens = ({ inputTokens, outputTokens }: Spend): number => inputTokens + outputTokens;
  if (spend.costUsd - renewedAt.costUsd >= budget.usd) return formatDollarLimit(budget.usd);
  if (tokens(spend) - tokens(renewedAt) >= budget.tokens) return formatCount(budget.tokens, "token");
  if (budget.steps !== undefined && spend.calls - renewedAt.calls >= budget.steps)
    return formatCount(budget.steps, "step");
  return undefined;
}

/** A day ends at midnight in the local time of the process that runs the runtime. */
export function getEndOfDay(at: number): number {
  return new Date(at).setHours(24, 0, 0, 0);
}
