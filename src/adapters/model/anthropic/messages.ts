import type Anthropic from "@anthropic-ai/sdk";
import * as z from "zod";
import type { ModelMessage } from "../../../domain/sessions/model";
import { parseToolArguments } from "../../../domain/sessions/tool-calls";
import { readReplay } from "../replay";
import type { ModelTraits } from "./model-traits";
import { AnthropicReplay } from "./replay";

type Block = Anthropic.ContentBlockParam;

export interface AnthropicTurn {
  role: "user" | "assistant";
  content: Block[];
}

/** The API refuses a message with no content, and a text block with nothing but white space. */
const EMPTY_TEXT = "(empty)";

/** Joins neighbours of one role, since all results of a reply's calls must be in the one message that follows it. */
export function toTurns(messages: ModelMessage[], traits: ModelTraits): AnthropicTurn[] {
  const turns: AnthropicTurn[] = [];
  for (const message of withValidCallIds(messages)) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const content = message.role === "assistant" ? toAssistantBlocks(message, traits) : toUserBlocks(message);
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...content);
    else turns.push({ role, content });
  }
  return turns;
}

/** Other providers' ids may have characters that this API refuses, or start again in each reply. */
function withValidCallIds(messages: ModelMessage[]): ModelMessage[] {
  const used = new Set<string>();
  const latest = new Map<string, string>();
  const rename = (original: string): string => {
    let id = original.replace(/[^\w-]/g, "_");
    while (!id || used.has(id)) id += `_${used.size}`;
    used.add(id);
    latest.set(original, id);
    return id;
  };
  return messages.map((message) => {
    if (message.role === "tool") return { ...message, call: latest.get(message.call) ?? message.call };
    if (message.role !== "assistant") return message;
    return { ...message, calls: message.calls.map((call) => ({ ...call, id: rename(call.id) })) };
  });
}

function toUserBlocks(message: Exclude<ModelMessage, { role: "assistant" }>): Block[] {
  const text = message.text.trim() ? message.text : EMPTY_TEXT;
  if (message.role === "tool") return [{ type: "tool_result", tool_use_id: message.call, content: text }];
  const pictures = (message.pictures ?? []).map(({ type, base64 = "" }): Block => {
    const mediaType = type as Anthropic.Base64ImageSource["media_type"];
    return { type: "image", source: { type: "base64", media_type: mediaType, data: base64 } };
  });
  return [{ type: "text", text }, ...pictures];
}

function toAssistantBlocks(message: Extract<ModelMessage, { role: "assistant" }>, traits: ModelTraits): Block[] {
  const calls = message.calls.map((call): Block => {
    const parsed = parseToolArguments(call, z.looseObject({}));
    return { type: "tool_use", id: call.id, name: call.name || "unnamed", input: parsed.ok ? parsed.value : {} };
  });
  const texts: Block[] = message.text.trim() ? [{ type: "text", text: message.text }] : [];
  const placed = (readReplay(message, AnthropicReplay)?.blocks ?? []).flatMap((block): Block[] => {
    if (block.type === "text") return texts.splice(0, 1);
    return block.type === "tool_use" ? calls.splice(0, 1) : [block];
  });
  const all = [...placed, ...texts, ...calls];
  // A message may not end in thinking, as one does that the output limit has cut off.
  const blocks = all.slice(0, all.findLastIndex(({ type }) => type === "text" || type === "tool_use") + 1);
  if (blocks.length === 0) blocks.push({ type: "text", text: EMPTY_TEXT });
  if (traits.demandsThinking && !blocks.some(({ type }) => type === "thinking"))
    blocks.unshift({ type: "thinking", thinking: EMPTY_TEXT, signature: "" });
  return blocks;
}
