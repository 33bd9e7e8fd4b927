import type { ModelInfo, PriceCalculation } from "@pydantic/genai-prices";
import type { WireUsage } from "./wire-format";

const NO_USAGE: WireUsage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };
/** These names follow DeepSeek's newest models, and the table has the windows of much older ones. */
const MOVING_ALIASES = ["deepseek-chat", "deepseek-reasoner"];

export async function findListedWindow(model: string, baseUrl: string): Promise<number | undefined> {
  if (MOVING_ALIASES.includes(model)) return undefined;
  return (await lookUp(NO_USAGE, model, baseUrl))[0]?.model.context_window;
}

/** Returns undefined also for a model that the table lists with no price. */
export async function findListedCost(usage: WireUsage, model: string, baseUrl: string): Promise<number | undefined> {
  const costs = (await lookUp(usage, model, baseUrl)).map(({ total_price }) => total_price);
  return Math.max(0, ...costs) || undefined;
}

/** Returns each price that may apply to a call. The table is the package's own copy, and is never updated online. */
async function lookUp(usage: WireUsage, model: string, baseUrl: string): Promise<PriceCalculation[]> {
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  const tokens = {
    input_tokens: usage.inputTokens,
    cache_read_tokens: usage.cachedTokens,
    cache_write_tokens: usage.cacheWriteTokens,
    output_tokens: usage.outputTokens,
  };
  if (findProvider({ providerApiUrl: baseUrl }))
    return [calcPrice(tokens, model, { providerApiUrl: baseUrl })].filter((price) => price !== null);
  // At any other address the name must tell. Gateways mostly write it as OpenRouter does, such as `anthropic/claude-…`.
  // LiteLLM puts the provider before the maker's own name, and Bedrock has names of its own.
  const plainName = model.replace(/:[a-z]+$/, "");
  const names = [plainName, plainName.replace(/^.*\//, "")];
  const [current] = [undefined, "openrouter", "aws"].flatMap((providerId) =>
    names.flatMap((name) => calcPrice(tokens, name, { providerId }) ?? []),
  );
  if (!current) return [];
  // A gateway may not pass on an off-peak discount.
  const atOtherTimes = listRateChanges(current.model).map((timestamp) =>
    calcPrice(tokens, current.model.id, { providerId: current.provider.id, timestamp }),
  );
  return [current, ...atOtherTimes].filter((price) => price !== null);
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
