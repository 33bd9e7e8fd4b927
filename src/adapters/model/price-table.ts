import type { ModelInfo } from "@pydantic/genai-prices";
import { memoizeAsync } from "../../lib/memoize";
import type { WireUsage } from "./wire-format";

/** These names follow DeepSeek's newest models, and the table has the windows of much older ones. */
const MOVING_ALIASES = ["deepseek-chat", "deepseek-reasoner"];

interface Listing {
  /** The table finds the model by this name, at this provider. */
  name: string;
  providerId: string;
  model: ModelInfo;
  /** The table knows the address, so the provider's discounts for a time of day apply. */
  isOwnAddress: boolean;
}

export async function findListedWindow(model: string, baseUrl: string): Promise<number | undefined> {
  if (MOVING_ALIASES.includes(model)) return undefined;
  return (await findListing(JSON.stringify([model, baseUrl])))?.model.context_window;
}

/** Returns undefined also for a model that the table lists with no price. */
export async function findListedCost(usage: WireUsage, model: string, baseUrl: string): Promise<number | undefined> {
  const listing = await findListing(JSON.stringify([model, baseUrl]));
  if (!listing) return undefined;
  const { calcPrice } = await import("@pydantic/genai-prices");
  const tokens = {
    input_tokens: usage.inputTokens,
    cache_read_tokens: usage.cachedTokens,
    cache_write_tokens: usage.cacheWriteTokens,
    output_tokens: usage.outputTokens,
  };
  // A gateway may not pass on an off-peak discount.
  const times = [new Date(), ...(listing.isOwnAddress ? [] : listRateChanges(listing.model))];
  const costs = times.map(
    (timestamp) => calcPrice(tokens, listing.name, { providerId: listing.providerId, timestamp })?.total_price ?? 0,
  );
  return Math.max(...costs) || undefined;
}

/** Only the table's entry is remembered and not its price, which depends on the time and on a request's size. */
const findListing = memoizeAsync((key) => lookUp(...(JSON.parse(key) as [string, string])));

/** The table is the package's own copy, and is never updated online. */
async function lookUp(model: string, baseUrl: string): Promise<Listing | undefined> {
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  const isOwnAddress = findProvider({ providerApiUrl: baseUrl }) !== undefined;
  // At any other address the name must tell. Gateways mostly write it as OpenRouter does, such as `anthropic/claude-…`.
  // LiteLLM puts the provider before the maker's own name, and Bedrock has names of its own.
  const plainName = model.replace(/:[a-z]+$/, "");
  const names = isOwnAddress ? [model] : [plainName, plainName.replace(/^.*\//, "")];
  const places = isOwnAddress
    ? [{ providerApiUrl: baseUrl }]
    : [undefined, "openrouter", "aws"].map((providerId) => ({ providerId }));
  for (const place of places)
    for (const name of names) {
      const found = calcPrice({}, name, place);
      if (found) return { name, providerId: found.provider.id, model: found.model, isOwnAddress };
    }
  return undefined;
}

/** Lists the times today at which a rate for a part of the day starts or ends. */
function listRateChanges({ prices }: ModelInfo): Date[] {
  const today = new Date().toISOString().slice(0, "yyyy-mm-dd".length);
  return (Array.isArray(prices) ? prices : [])
    .flatMap(({ constraint }) =>
      constraint?.type === "time_of_date" ? [constraint.start_time, constraint.end_time] : [],
    )
    .map((time) => new Date(`${today}T${time}`));
}
