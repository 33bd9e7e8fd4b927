import type Anthropic from "@anthropic-ai/sdk";
import { toBearerHeader, toRootUrl } from "../endpoint";
import { withReplayFallback } from "../replay";
import { SDK_TIMEOUT_MS } from "../watched-fetch";
import type { WireCall, WireFormat, WireReply } from "../wire-format";
import { inspectAnthropicError, isReplayRefusal } from "./errors";
import { getModelTraits } from "./model-traits";
import { type AnthropicReplay, dropStaleReplays } from "./replay";
import { buildRequest } from "./request";
import { readReply } from "./stream";

/** Anthropic's Messages API, which DeepSeek, OpenRouter and several local servers also offer. */
export const anthropicFormat: WireFormat = {
  name: "anthropic",
  inspectError: inspectAnthropicError,
  send: withReplayFallback(requestReply, isReplayRefusal),
};

async function requestReply(call: WireCall): Promise<WireReply> {
  const client = await createClient(call);
  const traits = getModelTraits(call.model);
  const { messages, prefix } = dropStaleReplays(call, traits.bindsThinking);
  const body = buildRequest({ ...call, messages }, traits);
  // `messages.create` would print a warning to the console at each step of a model that is deprecated.
  const events = await client.post<AsyncIterable<unknown>>("/v1/messages", { body, stream: true, signal: call.signal });
  const { blocks, ...reply } = await readReply(events, call.onOutput);
  const needsReplay = blocks.some(({ type }) => type.endsWith("thinking"));
  const replay: AnthropicReplay = { blocks, prefix };
  return { ...reply, replay: needsReplay ? JSON.stringify(replay) : undefined };
}

async function createClient({ baseUrl, apiKey, fetchWith }: WireCall): Promise<Anthropic> {
  const sdk = await import("@anthropic-ai/sdk");
  return new sdk.Anthropic({
    baseURL: toRootUrl(baseUrl),
    apiKey: "unused",
    maxRetries: 0,
    timeout: SDK_TIMEOUT_MS,
    streamIdleTimeout: null,
    logLevel: "off",
    openTelemetry: false,
    fetch: fetchWith(buildAnthropicHeaders(baseUrl, apiKey)),
  });
}

export function buildAnthropicHeaders(baseUrl: string, apiKey: string | undefined): Record<string, string> {
  const isAnthropic = new URL(baseUrl).host === "api.anthropic.com";
  return {
    "anthropic-version": "2023-06-01",
    ...(apiKey && { "x-api-key": apiKey }),
    // Some compatible servers read only a bearer token.
    ...(!isAnthropic && toBearerHeader(apiKey)),
  };
}
