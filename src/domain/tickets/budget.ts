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

/** The part of a budget that is used up, in words, counting from what had been spent when it was last renewed. */
export function findExceededLimit(budget: Budget, spend: Spend, renewedAt: Spend): string | undefined {
  const tokens = ({ inputTokens, outputTokens }: Spend): number => inputTokens + outputTokens;
  if (spend.costUsd - renewedAt.costUsd >= budget.usd) return formatDollarLimit(budget.usd);
  if (tokens(spend) - tokens(renewedAt) >= budget.tokens) return formatCount(budget.tokens, "token");
  if (budget.steps !== undefined && spend.calls - renewedAt.calls >= budget.steps)
    return formatCount(budget.steps, "step");
  return undefined;
}

/** A day ends at the host's midnight. */
export function getEndOfDay(at: number): number {
  return new Date(at).setHours(24, 0, 0, 0);
}
