import { NO_MODEL } from "../../domain/model-problem";
import type { TokenPrices } from "../../domain/sessions/spend";
import type { ModelRequest } from "../../ports/model";

export const DEEPSEEK_URL = "https://api.deepseek.com";

/** Where and how to call a provider, whichever wire format it speaks. */
export interface ModelEndpoint {
  baseUrl: string;
  apiKey: string | undefined;
  models: Record<ModelRequest["role"], string>;
  /** The prices that the person has set, by the model's name. */
  prices: Partial<Record<string, TokenPrices>>;
  idleTimeoutMs: number;
}

export function findEndpointProblem({
  baseUrl,
  apiKey,
}: Pick<ModelEndpoint, "baseUrl" | "apiKey">): string | undefined {
  if (apiKey && !/^[!-~]+$/.test(apiKey))
    return "The API key contains a space or another character that is not allowed in a key. Set it again.";
  if (!apiKey && new URL(baseUrl).origin === DEEPSEEK_URL) return `${NO_MODEL} Choose a provider, and give its key.`;
  return undefined;
}

/** Returns the address without a final `/v1`, which people write for some servers and leave out for others. */
export function toRootUrl(baseUrl: string): string {
  return baseUrl.replace(/(\/v1)?\/*$/, "");
}

export function toBearerHeader(apiKey: string | undefined): Record<string, string> {
  return apiKey ? { authorization: `Bearer ${apiKey}` } : {};
}
