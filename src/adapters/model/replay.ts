import type * as z from "zod";
import type { ModelMessage } from "../../domain/sessions/model";
import { tryParseJson } from "./json";
import type { WireCall } from "./wire-format";

/** Returns undefined if the message has no replay, or if erasure has replaced its JSON with plain text. */
export function readReplay<T>(message: ModelMessage, schema: z.ZodType<T>): T | undefined {
  return message.role === "assistant" && message.replay ? tryParseJson(message.replay.json, schema) : undefined;
}

export function dropReplay(message: ModelMessage): ModelMessage {
  return message.role === "assistant" ? { ...message, replay: undefined } : message;
}

/** A replay that the provider refuses would fail every later step too, so each format tries once more without any. */
export function withoutReplays(call: WireCall): WireCall {
  return { ...call, messages: call.messages.map(dropReplay) };
}
