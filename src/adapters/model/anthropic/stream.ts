import * as z from "zod";
import type { WireCall, WireReply, WireUsage } from "../wire-format";
import { ReplayBlock } from "./replay";

const text = z.string().nullish();
const amount = z.number().nullish();

/** A block's start and its deltas use the same names for what they add. */
const Piece = z.object({ text, thinking: text, signature: text, partial_json: text });
const BlockStart = Piece.extend({ type: z.string(), id: text, name: text, data: text, input: z.unknown().optional() });
const Usage = z.object({
  input_tokens: amount,
  cache_read_input_tokens: amount,
  cache_creation_input_tokens: amount,
  output_tokens: amount,
  cost: amount,
});
const StreamEvent = z.object({
  index: z.number().default(0),
  message: z.object({ usage: Usage.nullish() }).nullish(),
  content_block: BlockStart.nullish(),
  delta: Piece.extend({ stop_reason: text }).nullish(),
  usage: Usage.nullish(),
});

const ENDINGS: Partial<Record<string, WireReply["ending"]>> = {
  max_tokens: "cutOff",
  model_context_window_exceeded: "cutOff",
  refusal: "filtered",
};

/** Puts a streamed reply together. The SDK's own helper completes arguments that were cut off, which hides the cut. */
export async function readReply(
  events: AsyncIterable<unknown>,
  onOutput: WireCall["onOutput"],
): Promise<WireReply & { blocks: ReplayBlock[] }> {
  const byIndex = new Map<number, z.infer<typeof BlockStart>>();
  const usage: z.infer<typeof Usage> = {};
  let ending: WireReply["ending"];
  for await (const raw of events) {
    const { index, message, content_block, delta, usage: laterUsage } = StreamEvent.parse(raw);
    // Each count is a total so far, and one that is left out or null has not changed.
    for (const key of Usage.keyof().options) usage[key] = (laterUsage ?? message?.usage)?.[key] ?? usage[key];
    onOutput(delta?.text ?? delta?.thinking ?? delta?.partial_json ?? "", toWireUsage(usage));
    if (delta?.stop_reason) ending = ENDINGS[delta.stop_reason] ?? "complete";
    if (content_block) byIndex.set(index, content_block);
    const block = byIndex.get(index);
    if (block) for (const key of Piece.keyof().options) block[key] = (block[key] ?? "") + (delta?.[key] ?? "");
  }
  const blocks = [...byIndex.values()];
  const thoughts = blocks.map(({ thinking }) => thinking).filter(Boolean);
  return {
    text: blocks.map((block) => block.text).join(""),
    reasoning: thoughts.length > 0 ? { field: "thinking", text: thoughts.join("\n\n") } : undefined,
    calls: blocks.filter(({ type }) => type === "tool_use").map(toToolCall),
    blocks: blocks.flatMap((block) => ReplayBlock.safeParse(block).data ?? []),
    ending,
    usage: toWireUsage(usage),
  };
}

function toToolCall({ id, name, input, partial_json: json }: z.infer<typeof BlockStart>): WireReply["calls"][number] {
  return { id: id ?? "", name: name ?? "", arguments: json?.trim() ? json : JSON.stringify(input ?? {}) };
}

export function readAnthropicUsage(usage: object): WireUsage {
  return toWireUsage(Usage.safeParse(usage).data ?? {});
}

/** Anthropic's `input_tokens` counts only what was neither read from the cache nor written to it. */
function toWireUsage(usage: z.infer<typeof Usage>): WireUsage {
  const cachedTokens = usage.cache_read_input_tokens ?? 0;
  const cacheWriteTokens = usage.cache_creation_input_tokens ?? 0;
  return {
    inputTokens: (usage.input_tokens ?? 0) + cachedTokens + cacheWriteTokens,
    cachedTokens,
    cacheWriteTokens,
    outputTokens: usage.output_tokens ?? 0,
    costUsd: usage.cost ?? undefined,
  };
}
