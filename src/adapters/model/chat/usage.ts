import * as z from "zod";
import type { WireUsage } from "../wire-format";

const tokens = z.number().nullish();
/** Some servers give an object under the same name, which must not fail the reply. */
const dollars = z.number().nonnegative().optional().catch(undefined);

export const ChatUsage = z.object({
  prompt_tokens: tokens,
  completion_tokens: tokens,
  total_tokens: tokens,
  prompt_cache_hit_tokens: tokens,
  prompt_tokens_details: z.object({ cached_tokens: tokens, cache_write_tokens: tokens }).nullish(),
  cost: dollars,
  /** OpenRouter's field, for a call on the user's own key at the provider. `cost` is then only OpenRouter's fee. */
  is_byok: z.boolean().nullish(),
  cost_details: z.object({ upstream_inference_cost: dollars }).optional().catch(undefined),
});
export type ChatUsage = z.infer<typeof ChatUsage>;

export function toWireUsage(usage: ChatUsage): WireUsage {
  const inputTokens = usage.prompt_tokens ?? 0;
  const providerCost = usage.is_byok ? usage.cost_details?.upstream_inference_cost : 0;
  return {
    inputTokens,
    cachedTokens: usage.prompt_cache_hit_tokens ?? usage.prompt_tokens_details?.cached_tokens ?? 0,
    cacheWriteTokens: usage.prompt_tokens_details?.cache_write_tokens ?? undefined,
    // Gemini counts its thinking only in the total.
    outputTokens: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - inputTokens),
    costUsd: usage.cost === undefined || providerCost === undefined ? undefined : usage.cost + providerCost,
  };
}
