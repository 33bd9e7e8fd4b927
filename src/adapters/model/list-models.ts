import * as z from "zod";
import { buildAnthropicHeaders } from "./anthropic/format";
import { findEndpointProblem, toBearerHeader, toRootUrl } from "./endpoint";
import { chooseFormat } from "./formats";
import { buildGeminiHeaders, toVersionedUrl } from "./gemini/format";
import { findHostedProvider } from "./providers";
import { fetchJson } from "./set-up/fetch-json";
import type { WireFormat } from "./wire-format";

/** Most lists do not say what a model is for, so those that cannot hold a conversation are known by name. */
const NOT_FOR_CHAT =
  /embed|rerank|minilm|\bbge-|whisper|tts|transcribe|audio|realtime|\blive\b|image|dall-e|sora|moderation|davinci|babbage/i;
/** Anthropic and Google allow at most this many models on a page. */
const PAGE_SIZE = 1000;

/** Ollama gives null in place of an empty list. `supported_parameters` is OpenRouter's. */
const ModelList = z.object({
  data: z
    .array(
      z.object({ id: z.string(), created: z.number().nullish(), supported_parameters: z.array(z.string()).nullish() }),
    )
    .nullable(),
});
const GeminiModelList = z.object({
  models: z.array(z.object({ name: z.string(), supportedGenerationMethods: z.array(z.string()).optional() })),
});

interface ListRequest {
  baseUrl: string;
  api: WireFormat["name"] | "auto";
  apiKey?: string;
}

/** Lists the names of the models that can do a ticket, as far as the provider tells. The newest come first. */
export async function listModels({ baseUrl, api, apiKey }: ListRequest, signal: AbortSignal): Promise<string[]> {
  const problem = findEndpointProblem({ baseUrl, apiKey });
  if (problem) throw new Error(problem);
  const format = chooseFormat(api, baseUrl, "").name;
  const address = baseUrl.replace(/\/+$/, "");
  const names = await (format === "gemini"
    ? listGeminiModels(address, apiKey, signal)
    : listOtherModels(address, format, apiKey, signal));
  return names.filter((name) => !NOT_FOR_CHAT.test(name));
}

async function listOtherModels(
  address: string,
  format: WireFormat["name"],
  apiKey: string | undefined,
  signal: AbortSignal,
): Promise<string[]> {
  const [url, headers] =
    format === "anthropic"
      ? [`${toRootUrl(address)}/v1/models?limit=${PAGE_SIZE}`, buildAnthropicHeaders(address, apiKey)]
      : [`${address}/models`, toBearerHeader(apiKey)];
  const { data } = await fetchJson(url, ModelList, { headers, signal });
  return (data ?? [])
    .filter(({ supported_parameters }) => supported_parameters?.includes("tools") ?? true)
    .toSorted((a, b) => (b.created ?? 0) - (a.created ?? 0))
    .map(({ id }) => id);
}

async function listGeminiModels(address: string, apiKey: string | undefined, signal: AbortSignal): Promise<string[]> {
  const url = `${toVersionedUrl(address)}/models?pageSize=${PAGE_SIZE}`;
  const { models } = await fetchJson(url, GeminiModelList, { headers: buildGeminiHeaders(apiKey), signal });
  return models
    .filter(({ supportedGenerationMethods }) => supportedGenerationMethods?.includes("generateContent") ?? true)
    .map(({ name }) => name.replace(/^models\//, ""))
    .toSorted((a, b) => parseVersion(b) - parseVersion(a));
}

/** Returns the newest of the listed models that the provider at this address is known to have for the role. */
export function suggestModel(names: string[], baseUrl: string, role: "worker" | "router"): string | undefined {
  const pattern = findHostedProvider(baseUrl)?.suggested[role];
  return names.filter((name) => pattern?.test(name)).toSorted((a, b) => parseVersion(b) - parseVersion(a))[0];
}

/** Reads both `gpt-6.1-sol` and `claude-sonnet-5-5`, and does not take a date for a minor version. */
function parseVersion(name: string): number {
  const [, major = "0", minor = "0"] = /[-v](\d{1,2})(?:[-.](\d))?(?![\db])/.exec(name) ?? [];
  return Number(`${major}.${minor}`);
}
