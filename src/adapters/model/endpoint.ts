import type { Spend } from "../../domain/sessions/spend";

export const DEEPSEEK_URL = "https://api.deepseek.com";

/** US dollars for a million tokens. */
export interface TokenPrices {
  input: number;
  cachedInput: number;
  output: number;
}

interface ChatQuirks {
  /** Extra fields for the Router's requests. */
  router: Record<string, unknown>;
  /** Every assistant message must carry `reasoning_content`, even one that had none. */
  demandsReasoning: boolean;
}

const NO_QUIRKS: ChatQuirks = { router: {}, demandsReasoning: false };

/** DeepSeek thinks unless told not to, and accepts a forced tool call only then. */
const DEEPSEEK_QUIRKS: ChatQuirks = {
  router: { thinking: { type: "disabled" }, tool_choice: "required" },
  demandsReasoning: true,
};

/** By the model's name, not the address, so that the quirks also hold behind a proxy. */
export function quirksOf(model: string): ChatQuirks {
  return /^deepseek-[^:]*$/.test(model) ? DEEPSEEK_QUIRKS : NO_QUIRKS;
}

export interface ChatUsage {
  prompt_tokens?: number | null;
  completion_tokens?: number | null;
  prompt_cache_hit_tokens?: number | null;
  prompt_tokens_details?: { cached_tokens?: number | null } | null;
}

export function spendOf(usage: ChatUsage | undefined, price: TokenPrices | undefined): Spend {
  const inputTokens = usage?.prompt_tokens ?? 0;
  const cachedTokens = usage?.prompt_cache_hit_tokens ?? usage?.prompt_tokens_details?.cached_tokens ?? 0;
  const outputTokens = usage?.completion_tokens ?? 0;
  const micros = price
    ? (inputTokens - cachedTokens) * price.input + cachedTokens * price.cachedInput + outputTokens * price.output
    : 0;
  return { calls: 1, inputTokens, cachedTokens, outputTokens, costUsd: micros / 1e6 };
}
