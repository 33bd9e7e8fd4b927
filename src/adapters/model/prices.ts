import type { Spend } from "../../domain/sessions/spend";
import type { ModelEndpoint } from "./endpoint";
import type { WireUsage } from "./wire-format";

/** Prices one call. `inputTokens` includes `cachedTokens`, and a model with no known price costs nothing. */
export function priceModelCall(usage: WireUsage, model: string, { prices }: ModelEndpoint): Spend {
  const { inputTokens, cachedTokens, outputTokens } = usage;
  const { input = 0, cachedInput = 0, output = 0 } = prices[model] ?? {};
  const microUsd = (inputTokens - cachedTokens) * input + cachedTokens * cachedInput + outputTokens * output;
  return { calls: 1, inputTokens, cachedTokens, outputTokens, costUsd: microUsd / 1e6 };
}
