import { randomUUID } from "node:crypto";
import * as z from "zod";
import type { Completion, ToolCall } from "../../../domain/sessions/model";
import type { ChatUsage } from "../endpoint";

const text = z.string().nullish();
const tokens = z.number().nullish();

const ToolCallDelta = z.object({
  index: z.number().nullish(),
  id: text,
  function: z.object({ name: text, arguments: text }).nullish(),
});

export const ChatChunk = z.object({
  choices: z
    .array(
      z.object({
        delta: z
          .object({
            content: text,
            reasoning_content: text,
            reasoning: text,
            tool_calls: z.array(ToolCallDelta).nullish(),
          })
          .nullish(),
        finish_reason: text,
      }),
    )
    .nullish(),
  usage: z
    .object({
      prompt_tokens: tokens,
      completion_tokens: tokens,
      prompt_cache_hit_tokens: tokens,
      prompt_tokens_details: z.object({ cached_tokens: tokens }).nullish(),
    })
    .nullish(),
});

/** Puts a streamed reply together. The SDK's own helper drops reasoning, and calls that have no index. */
export class StreamedReply {
  text = "";
  reasoning: Completion["reasoning"];
  finishReason: string | undefined;
  usage: ChatUsage | undefined;
  private readonly parts: (ToolCall & { index?: number | null })[] = [];

  add({ choices, usage }: z.infer<typeof ChatChunk>): void {
    this.usage = usage ?? this.usage;
    const { delta, finish_reason } = choices?.[0] ?? {};
    if (finish_reason) this.finishReason = finish_reason;
    this.text += delta?.content ?? "";
    const field = delta?.reasoning_content ? "reasoning_content" : "reasoning";
    if (delta?.[field]) this.reasoning = { field, text: (this.reasoning?.text ?? "") + delta[field] };
    for (const call of delta?.tool_calls ?? []) this.addToCall(call);
  }

  /** Each with an id that no other has. */
  get calls(): ToolCall[] {
    return this.parts.map(({ id, name, arguments: json }, position) => {
      const usable = id !== "" && this.parts.findIndex((part) => part.id === id) === position;
      return { id: usable ? id : `call_${randomUUID().replaceAll("-", "").slice(0, 24)}`, name, arguments: json };
    });
  }

  /** Servers leave out the index, repeat one index for every call, leave out the id, or interleave calls. */
  private addToCall({ index, id, function: fragment }: z.infer<typeof ToolCallDelta>): void {
    let part = this.parts.findLast((known) => (!id || known.id === id) && (index == null || known.index === index));
    // With nothing else to go by, a name after complete arguments starts the next call.
    if (!part || (fragment?.name && (!id || fragment.arguments) && isJson(part.arguments))) {
      part = { index, id: id ?? "", name: "", arguments: "" };
      this.parts.push(part);
    }
    part.name ||= fragment?.name ?? "";
    part.arguments += fragment?.arguments ?? "";
  }
}

function isJson(json: string): boolean {
  try {
    JSON.parse(json);
    return true;
  } catch {
    return false;
  }
}
