import * as z from "zod";
import type { Completion, ToolCall } from "../../../domain/sessions/model";

const text = z.string().nullish();
const tokens = z.number().nullish();

const CallDelta = z.object({
  index: z.number().nullish(),
  id: text,
  function: z.object({ name: text, arguments: text }).nullish(),
});
const Delta = z.object({
  content: text,
  reasoning_content: text,
  reasoning: text,
  tool_calls: z.array(CallDelta).nullish(),
});
const ChatUsage = z.object({
  prompt_tokens: tokens,
  completion_tokens: tokens,
  prompt_cache_hit_tokens: tokens,
  prompt_tokens_details: z.object({ cached_tokens: tokens }).nullish(),
});
const ChatChunk = z.object({
  choices: z.array(z.object({ delta: Delta.nullish(), finish_reason: text })).nullish(),
  usage: ChatUsage.nullish(),
});

/** Puts a streamed reply together. The SDK's own helper drops reasoning, and tool calls that have no index. */
export class StreamedReply {
  text = "";
  reasoning: Completion["reasoning"];
  finishReason: string | undefined;
  tokens = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };
  private readonly rawCalls: (ToolCall & { index?: number | null })[] = [];

  addChunk(chunk: unknown): void {
    const { choices, usage } = ChatChunk.parse(chunk);
    if (usage) {
      const cachedTokens = usage.prompt_cache_hit_tokens ?? usage.prompt_tokens_details?.cached_tokens ?? 0;
      this.tokens = { inputTokens: usage.prompt_tokens ?? 0, cachedTokens, outputTokens: usage.completion_tokens ?? 0 };
    }
    const { delta, finish_reason } = choices?.[0] ?? {};
    if (finish_reason) this.finishReason = finish_reason;
    this.text += delta?.content ?? "";
    const field = delta?.reasoning_content ? "reasoning_content" : "reasoning";
    if (delta?.[field]) this.reasoning = { field, text: (this.reasoning?.text ?? "") + delta[field] };
    for (const callDelta of delta?.tool_calls ?? []) this.addCallDelta(callDelta);
  }

  get calls(): ToolCall[] {
    return this.rawCalls.map(({ id, name, arguments: json }) => ({ id, name, arguments: json }));
  }

  /** Servers variously leave out the index, repeat one index for every call, leave out the id, or interleave calls. */
  private addCallDelta({ index, id, function: fragment }: z.infer<typeof CallDelta>): void {
    let call = this.rawCalls.findLast((known) => (!id || known.id === id) && (index == null || known.index === index));
    // With nothing else to go by, a name after complete arguments starts the next call.
    if (!call || (fragment?.name && (!id || fragment.arguments) && isJson(call.arguments))) {
      call = { index, id: id ?? "", name: "", arguments: "" };
      this.rawCalls.push(call);
    }
    call.name ||= fragment?.name ?? "";
    call.arguments += fragment?.arguments ?? "";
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
