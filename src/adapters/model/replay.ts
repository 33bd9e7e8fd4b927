import * as z from "zod";
import type { ModelMessage } from "../../domain/sessions/model";
import { tryParseJson } from "./json";
import type { WireFormat } from "./wire-format";

/** Marks the first reply after a refusal. It is kept in that reply's replay, so that it outlasts a restart. */
const RefusalMark = z.object({ followsRefusal: z.literal(true) });

/** Returns undefined if the message has no replay, or if erasure has replaced its JSON with plain text. */
export function readReplay<T>(message: ModelMessage, schema: z.ZodType<T>): T | undefined {
  return message.role === "assistant" && message.replay ? tryParseJson(message.replay.json, schema) : undefined;
}

export function dropReplay(message: ModelMessage): ModelMessage {
  return message.role === "assistant" ? { ...message, replay: undefined } : message;
}

/**
 * A replay that the provider refuses would fail every later step too. So the call is made once more without any, and
 * from then on only the replays of later replies are sent.
 */
export function withReplayFallback(
  send: WireFormat["send"],
  isRefusal: (error: unknown) => boolean,
): WireFormat["send"] {
  return async (call) => {
    const start = call.messages.findLastIndex((message) => readReplay(message, RefusalMark));
    const messages = call.messages.map((message, index) => (index < start ? dropReplay(message) : message));
    try {
      return await send({ ...call, messages });
    } catch (error) {
      const hasReplay = messages.some((message) => message.role === "assistant" && message.replay);
      if (!hasReplay || !isRefusal(error)) throw error;
      const reply = await send({ ...call, messages: messages.map(dropReplay) });
      const replay = tryParseJson(reply.replay ?? "", z.looseObject({}));
      return { ...reply, replay: JSON.stringify({ ...replay, followsRefusal: true }) };
    }
  };
}
