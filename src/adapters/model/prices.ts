import { ASSUMED_PRICES, type Spend, type TokenPrices } from "../../domain/sessions/spend";
import { isPrivateAddress } from "../../lib/private-address";
import type { ModelRequest } from "../../ports/model";
import type { ModelEndpoint } from "./endpoint";
import { findListedCost } from "./price-table";
import { estimateInputTokens, estimateOutputTokens } from "./usage";
import type { WireReply, WireUsage } from "./wire-format";

/** Anthropic and OpenAI both charge this multiple of the input price for a write to the cache. */
const CACHE_WRITE_FACTOR = 1.25;
/** Ollama and LM Studio listen on these ports. */
const LOCAL_SERVER_PORTS = ["11434", "1234"];
/** The name of downloaded weights has a tag, a size or a file format. Bedrock's versions and OpenRouter's variants are no tags. */
const LOCAL_MODEL_NAME = /:(?!(\d+|thinking|online|nitro|floor)$)|\db\b|gguf|mlx/i;
/** OpenRouter's free variants, and its router that picks one of them. */
const FREE_MODEL_NAME = /^[^/]+\/.+:free$|(^|\/)openrouter\/free$/;

/** Counts one call's tokens and cost. Tokens that the server did not report are estimated. */
export async function priceModelCall(
  request: ModelRequest,
  reply: WireReply,
  model: string,
  endpoint: ModelEndpoint,
): Promise<Spend> {
  const { usage } = reply;
  const inputTokens = usage.inputTokens > 0 ? usage.inputTokens : estimateInputTokens(request);
  const outputTokens = usage.outputTokens > 0 ? usage.outputTokens : estimateOutputTokens(reply);
  return priceUsage({ ...usage, inputTokens, outputTokens }, usage.inputTokens <= 0, model, endpoint);
}

export async function priceUsage(
  counted: WireUsage,
  hasEstimatedTokens: boolean,
  model: string,
  endpoint: Pick<ModelEndpoint, "prices" | "baseUrl">,
): Promise<Spend> {
  const usage = includeCachedTokens(counted);
  const { inputTokens, cachedTokens, outputTokens } = usage;
  const { costUsd, basis } = await findCost(usage, model, endpoint);
  const isEstimate = basis === "assumed" || (basis === "known" && hasEstimatedTokens);
  const spend = { calls: 1, inputTokens, cachedTokens, outputTokens, costUsd };
  return isEstimate && costUsd > 0 ? { ...spend, estimatedUsd: costUsd } : spend;
}

/** A reply that broke off may have reported none of its output, or only a count from its start. */
export async function priceUnfinishedCall(
  request: ModelRequest,
  { text, usage }: Pick<WireReply, "text" | "usage">,
  model: string,
  endpoint: ModelEndpoint,
): Promise<Spend> {
  const reply = { text, calls: [], ending: undefined };
  const outputTokens = Math.max(usage.outputTokens, estimateOutputTokens(reply));
  const spend = await priceModelCall(request, { ...reply, usage: { ...usage, outputTokens } }, model, endpoint);
  return outputTokens > usage.outputTokens ? { ...spend, estimatedUsd: spend.costUsd } : spend;
}

/** The cached tokens must be a part of the input, or the rest of it would get a negative cost. */
function includeCachedTokens(usage: WireUsage): WireUsage {
  const cachedTokens = Math.max(usage.cachedTokens, 0);
  const cacheWriteTokens = Math.max(usage.cacheWriteTokens ?? 0, 0);
  const inputTokens = Math.max(usage.inputTokens, cachedTokens + cacheWriteTokens);
  return { ...usage, cachedTokens, cacheWriteTokens, inputTokens };
}

async function findCost(
  usage: WireUsage,
  model: string,
  { prices, baseUrl }: Pick<ModelEndpoint, "prices" | "baseUrl">,
): Promise<{ costUsd: number; basis: "reported" | "known" | "assumed" }> {
  const ownPrices = Object.hasOwn(prices, model) ? prices[model] : undefined;
  if (ownPrices) return { costUsd: applyPrices(usage, ownPrices), basis: "known" };
  if (usage.costUsd !== undefined && usage.costUsd >= 0) return { costUsd: usage.costUsd, basis: "reported" };
  if (FREE_MODEL_NAME.test(model)) return { costUsd: 0, basis: "known" };
  const listedCost = isSelfHosted(model, baseUrl) ? undefined : await findListedCost(usage, model, baseUrl);
  if (listedCost !== undefined || isPrivateAddress(baseUrl)) return { costUsd: listedCost ?? 0, basis: "known" };
  return { costUsd: applyPrices(usage, ASSUMED_PRICES), basis: "assumed" };
}

/** The table lists many open models at a host's price, which one's own copy does not cost. A proxy's models do. */
function isSelfHosted(model: string, baseUrl: string): boolean {
  const looksLocal = LOCAL_SERVER_PORTS.includes(new URL(baseUrl).port) || LOCAL_MODEL_NAME.test(model);
  return looksLocal && isPrivateAddress(baseUrl);
}

function applyPrices(usage: WireUsage, { input, cachedInput, output }: TokenPrices): number {
  const { inputTokens, cachedTokens, cacheWriteTokens = 0, outputTokens } = usage;
  const plainTokens = inputTokens - cachedTokens - cacheWriteTokens;
  const uncachedCost = (plainTokens + cacheWriteTokens * CACHE_WRITE_FACTOR) * input;
  return (uncachedCost + cachedTokens * cachedInput + outputTokens * output) / 1e6;
}
