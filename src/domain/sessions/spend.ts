import * as z from "zod";

export const Spend = z.object({
  calls: z.number(),
  /** Input tokens include the cached tokens. */
  inputTokens: z.number(),
  cachedTokens: z.number(),
  outputTokens: z.number(),
  costUsd: z.number(),
  /** This part of the cost is an estimate, because a model's price or a call's usage was unknown. */
  estimatedUsd: z.number().optional(),
  /** This many of the calls went to VS Code's language models, which report no cost. */
  editorCalls: z.number().optional(),
});
export type Spend = z.infer<typeof Spend>;

/** US dollars for a million tokens. */
export type TokenPrices = Record<"input" | "cachedInput" | "output", number>;

/** The price of an unknown model is above that of nearly all known ones, so that a budget errs on the safe side. */
export const ASSUMED_PRICES: TokenPrices = { input: 10, cachedInput: 2.5, output: 50 };

export const NO_SPEND: Spend = { calls: 0, inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: 0 };

export function addSpend(a: Spend, b: Spend): Spend {
  const estimatedUsd = (a.estimatedUsd ?? 0) + (b.estimatedUsd ?? 0);
  const editorCalls = (a.editorCalls ?? 0) + (b.editorCalls ?? 0);
  return {
    calls: a.calls + b.calls,
    inputTokens: a.inputTokens + b.inputTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: a.costUsd + b.costUsd,
    ...(estimatedUsd > 0 && { estimatedUsd }),
    ...(editorCalls > 0 && { editorCalls }),
  };
}
