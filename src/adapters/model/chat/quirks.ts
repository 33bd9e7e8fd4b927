import { readReplay } from "../replay";
import type { WireCall } from "../wire-format";
import { ChatReplay } from "./replay";

export interface Quirks {
  /** Every assistant message must have `reasoning_content`, even one that had no reasoning. */
  needsReasoningContent?: boolean;
  /** The Router's tool call can be forced, but only with thinking turned off. */
  canForceToolCall?: boolean;
  /** Nothing is cached unless the request marks it. */
  needsCacheMarks?: boolean;
  /** The first tool call of each assistant message must have a signature. */
  needsSignatures?: boolean;
  /** A tool's schema must keep to what OpenAI accepts. */
  needsOpenAiSchemas?: boolean;
}

/** A name alone says too little about a model that many gateways serve, since each may refuse an unknown field. */
const PROVIDERS: { model: RegExp; isServer?: (call: WireCall) => boolean; quirks: Quirks }[] = [
  { model: /^deepseek-[^:]*$/, quirks: { needsReasoningContent: true, canForceToolCall: true } },
  { model: /^~?anthropic\//, isServer: isOpenRouter, quirks: { needsCacheMarks: true } },
  { model: /gemini-(?![12]\.)/, isServer: isGoogle, quirks: { needsSignatures: true } },
  { model: /^(openai\/|azure\/|ft:)?(gpt-\d|o\d)/, quirks: { needsOpenAiSchemas: true } },
];

export function findQuirks(call: WireCall): Quirks {
  return PROVIDERS.find(({ model, isServer }) => model.test(call.model) && (isServer?.(call) ?? true))?.quirks ?? {};
}

/** Behind a proxy, OpenRouter is known only once it has replied. */
function isOpenRouter({ baseUrl, messages }: WireCall): boolean {
  const hasItsAddress = /(^|\.)openrouter\.ai$/.test(new URL(baseUrl).hostname);
  return hasItsAddress || messages.some((message) => readReplay(message, ChatReplay)?.isFromOpenRouter);
}

/** A proxy usually keeps the path of the Gemini API or of Vertex AI. If not, Google is known once it has signed a call. */
function isGoogle({ baseUrl, messages }: WireCall): boolean {
  const hasItsPath = /\/(v1beta\/openai|endpoints\/openapi)\/?$/.test(baseUrl);
  return hasItsPath || messages.some((message) => readReplay(message, ChatReplay)?.extraContents);
}
