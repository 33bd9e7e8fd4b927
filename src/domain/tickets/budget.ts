import { formatDollarLimit } from "../../lib/format";
import { formatCount } from "../../lib/text";
import type { Spend } from "../sessions/spend";

export interface Budget {
  usd: number;
  tokens: number;
  steps?: number;
  editorCalls?: number;
}

export type Budgets = Record<"ticket" | "investigation" | "day", Budget>;

export interface ExceededLimit {
  /** Describes the limit in words. */
  limit: string;
  /** The limit is in dollars, and estimated costs helped to use it up. */
  estimated?: true;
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

/** A day ends at midnight in the local time of the process that runs the runtime. */
export function getEndOfDay(at: number): number {
  return new Date(at).setHours(24, 0, 0, 0);
}
