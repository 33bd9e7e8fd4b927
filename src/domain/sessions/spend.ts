import * as z from "zod";

export const Spend = z.object({
  calls: z.number(),
  /** Input tokens include the cached tokens. */
  inputTokens: z.number(),
  cachedTokens: z.number(),
  outputTokens: z.number(),
  /** The cost counts only models whose price is known. */
  costUsd: z.number(),
});
export type Spend = z.infer<typeof Spend>;

export const NO_SPEND: Spend = { calls: 0, inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: 0 };

export function addSpend(a: Spend, b: Spend): Spend {
  return {
    calls: a.calls + b.calls,
    inputTokens: a.inputTokens + b.inputTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: a.costUsd + b.costUsd,
  };
}
