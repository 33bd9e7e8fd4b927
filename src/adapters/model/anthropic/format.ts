import type Anthropic from "@anthropic-ai/sdk";
import type { WireCall, WireFormat, WireReply } from "../wire-format";
import { findSetupError, inspectAnthropicError, isThinkingRefusal } from "./errors";
import { getModelTraits } from "./model-traits";
import { dropReplay, dropStaleReplays, type Replay } from "./replay";
import { buildMessagesRequest } from "./request";
import { readStream } from "./stream";

/** The SDK's own timeout is set beyond any call, because the idle timeout ends a call that is silent. */
const SDK_TIMEOUT_MS = 2 ** 31 - 1;

/** Anthropic's Messages API, which DeepSeek, OpenRouter and several local servers also offer. */
export const anthropicFormat: WireFormat = {
  name: "anthropic",
  inspectError: inspectAnthropicError,
  async send(call) {
    const client = await createClient(call);
    try {
      return await requestReply(client, call, false).catch((error: unknown) => {
        if (!isThinkingRefusal(error)) throw error;
        return requestReply(client, { ...call, messages: call.messages.map(dropReplay) }, true);
      });
    } catch (error) {
      throw findSetupError(error, call) ?? error;
    }
  },
};

async function requestReply(client: Anthropic, call: WireCall, followsRefusal: boolean): Promise<WireReply> {
  const traits = getModelTraits(call.model);
  const { messages, prefix } = dropStaleReplays(call, traits.bindsThinking);
  const body = buildMessagesRequest({ ...call, messages }, traits);
  // `messages.create` would print a warning to the console at each step of a model that is deprecated.
  const events = await client.post<AsyncIterable<unknown>>("/v1/messages", { body, stream: true, signal: call.signal });
  const { blocks, ...reply } = await readStream(events);
  const needsReplay = followsRefusal || blocks.some(({ type }) => type.endsWith("thinking"));
  const replay: Replay = { blocks, prefix, followsRefusal };
  return { ...reply, replay: needsReplay ? JSON.stringify(replay) : undefined };
}

async function createClient({ baseUrl, apiKey, fetchWith }: WireCall): Promise<Anthropic> {
  const sdk = await import("@anthropic-ai/sdk");
  const isAnthropic = new URL(baseUrl).host === "api.anthropic.com";
  return new sdk.Anthropic({
    baseURL: baseUrl.replace(/(\/v1)?\/*$/, ""),
    apiKey: "unused",
    maxRetries: 0,
    timeout: SDK_TIMEOUT_MS,
    streamIdleTimeout: null,
    logLevel: "off",
    openTelemetry: false,
    // On a redirect to another origin, fetch drops `authorization` but would pass `x-api-key` on.
    fetchOptions: { redirect: "manual" },
    fetch: fetchWith({
      "anthropic-version": "2023-06-01",
      ...(apiKey && { "x-api-key": apiKey }),
      // Some compatible servers read only a bearer token.
      ...(apiKey && !isAnthropic && { authorization: `Bearer ${apiKey}` }),
    }),
  });
}
