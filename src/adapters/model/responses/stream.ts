import { APIError } from "openai";
import * as z from "zod";
import type { WireCall, WireReply, WireUsage } from "../wire-format";
import { Phase, serializeReplay } from "./replay";

const text = z.string().nullish();
const count = z.number().nullish();

const Parts = z.array(z.object({ text, refusal: text })).nullish();
const OutputItem = z.object({
  type: z.string(),
  id: text,
  content: Parts,
  phase: Phase.optional().catch(undefined),
  summary: Parts,
  encrypted_content: text,
  call_id: text,
  name: text,
  arguments: text,
});
type OutputItem = z.infer<typeof OutputItem>;

const Usage = z.object({
  input_tokens: count,
  input_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
  output_tokens: count,
  cost: z.number().optional().catch(undefined),
});
const FinalResponse = z.object({
  output: z.array(OutputItem).nullish(),
  error: z.looseObject({}).nullish(),
  incomplete_details: z.object({ reason: text }).nullish(),
  usage: Usage.nullish(),
});

const ENDINGS: Partial<Record<string, WireReply["ending"]>> = {
  "response.completed": "complete",
  "response.incomplete": "cutOff",
  "response.failed": "aborted",
};

/** Reads a stream to its end, because Azure gives the reason for a failed response only in a later event. */
export async function readReply(
  events: AsyncIterable<{ type: string; delta?: unknown; item?: unknown; response?: unknown }>,
  headers: Headers,
  onOutput: WireCall["onOutput"],
): Promise<WireReply> {
  const streamedItems: OutputItem[] = [];
  let response: z.infer<typeof FinalResponse> = {};
  let ending: WireReply["ending"];
  for await (const event of events) {
    if (event.type === "error") throw new APIError(undefined, event, undefined, headers);
    if (typeof event.delta === "string") onOutput(event.delta);
    if (event.type === "response.output_item.done") streamedItems.push(OutputItem.parse(event.item));
    if (!ENDINGS[event.type]) continue;
    ending = ENDINGS[event.type];
    response = FinalResponse.parse(event.response);
    if (response.error) throw new APIError(undefined, response.error, undefined, headers);
  }
  return {
    // Some gateways leave the output out of the last event.
    ...readOutput(response.output?.length ? response.output : streamedItems),
    ending: response.incomplete_details?.reason === "content_filter" ? "filtered" : ending,
    usage: toWireUsage(response.usage ?? {}),
  };
}

function readOutput(items: OutputItem[]): Omit<WireReply, "ending" | "usage"> {
  const messages = items.filter(({ type }) => type === "message");
  const thoughts = items.filter(({ type }) => type === "reasoning");
  const calls = items.filter(({ type }) => type === "function_call");
  // OpenAI shows only a summary of the reasoning, and servers of open models show all of it.
  const reasoning = joinParts(
    thoughts.flatMap(({ content, summary }) => (content?.length ? content : (summary ?? []))),
  );
  return {
    text: joinParts(messages.flatMap(({ content }) => content ?? [])),
    reasoning: reasoning ? { field: "summary", text: reasoning } : undefined,
    calls: calls.map((call) => ({ id: call.call_id ?? "", name: call.name ?? "", arguments: call.arguments ?? "" })),
    replay: serializeReplay({
      // Without its encrypted content, an item only refers to something that the provider has not stored.
      reasoning: thoughts.flatMap(({ id, encrypted_content }) =>
        id && encrypted_content ? { id, encrypted_content } : [],
      ),
      phase: messages.at(-1)?.phase,
    }),
  };
}

function joinParts(parts: NonNullable<z.infer<typeof Parts>>): string {
  const texts = parts.map((part) => part.text ?? part.refusal);
  return texts.filter(Boolean).join("\n\n");
}

export function readResponsesUsage(usage: object): WireUsage {
  return toWireUsage(Usage.safeParse(usage).data ?? {});
}

function toWireUsage(usage: Partial<z.infer<typeof Usage>>): WireUsage {
  return {
    inputTokens: usage.input_tokens ?? 0,
    cachedTokens: usage.input_tokens_details?.cached_tokens ?? 0,
    cacheWriteTokens: usage.input_tokens_details?.cache_write_tokens ?? 0,
    outputTokens: usage.output_tokens ?? 0,
    costUsd: usage.cost,
  };
}
