import * as z from "zod";
import type { Completion, ToolCall } from "../../../domain/sessions/model";
import { tryParseJson } from "../json";
import type { WireCall } from "../wire-format";
import { addReasoningDetail, canReplayDetail, type ChatReplay, ReasoningDetail } from "./replay";
import { ChatUsage } from "./usage";

const text = z.string().nullish();

const CallDelta = z.object({
  index: z.number().nullish(),
  id: text,
  function: z.object({ name: text, arguments: text }).nullish(),
  extra_content: z.unknown().optional(),
});
/** Mistral's reasoning models send their content as parts, with the thinking among them. */
const ContentPart = z.object({
  type: text,
  text,
  thinking: z.array(z.object({ text })).optional().catch(undefined),
});
const Delta = z.object({
  content: z.union([text, z.array(ContentPart)]).optional(),
  reasoning_content: text,
  reasoning: text,
  reasoning_details: z.array(ReasoningDetail).optional().catch(undefined),
  tool_calls: z.array(CallDelta).nullish(),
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
  usage: ChatUsage = {};
  private readonly rawCalls: (ToolCall & { index?: number | null; extraContent?: unknown })[] = [];
  private readonly reasoningDetails: ReasoningDetail[] = [];

  constructor(private readonly onOutput: WireCall["onOutput"]) {}

  addChunk(chunk: unknown): void {
    const { choices, usage } = ChatChunk.parse(chunk);
    if (usage) this.usage = usage;
    const { delta, finish_reason } = choices?.[0] ?? {};
    if (finish_reason) this.finishReason = finish_reason;
    this.addContent(delta?.content);
    const field = delta?.reasoning_content ? "reasoning_content" : "reasoning";
    this.addReasoning(field, delta?.[field]);
    for (const piece of delta?.reasoning_details ?? []) addReasoningDetail(this.reasoningDetails, piece);
    for (const callDelta of delta?.tool_calls ?? []) this.addCallDelta(callDelta);
  }

  get replay(): string | undefined {
    const reasoningDetails = this.reasoningDetails.filter(canReplayDetail);
    const extraContents = this.rawCalls.map(({ extraContent }) => extraContent);
    const replay: ChatReplay = {
      ...(reasoningDetails.length > 0 && { reasoningDetails }),
      ...(extraContents.some(Boolean) && { extraContents }),
      ...(typeof this.usage.is_byok === "boolean" && { isFromOpenRouter: true }),
    };
    return Object.keys(replay).length > 0 ? JSON.stringify(replay) : undefined;
  }

  get calls(): ToolCall[] {
    return this.rawCalls.map(({ id, name, arguments: json }) => ({ id, name, arguments: json }));
  }

  private addContent(content: z.infer<typeof Delta>["content"]): void {
    for (const part of Array.isArray(content) ? content : [{ type: "text", text: content }]) {
      if (part.type === "text" && part.text) {
        this.text += part.text;
        this.onOutput(part.text);
      }
      for (const thought of part.thinking ?? []) this.addReasoning("thinking", thought.text);
    }
  }

  private addReasoning(field: string, piece: string | null | undefined): void {
    if (!piece) return;
    this.reasoning = { field, text: (this.reasoning?.text ?? "") + piece };
    this.onOutput(piece);
  }

  /** Servers variously leave out the index, repeat one index for every call, leave out the id, or interleave calls. */
  private addCallDelta({ index, id, function: fragment, extra_content }: z.infer<typeof CallDelta>): void {
    let call = this.rawCalls.findLast((known) => (!id || known.id === id) && (index == null || known.index === index));
    // With nothing else to go by, a name after complete arguments starts the next call.
    if (!call || (fragment?.name && (!id || fragment.arguments) && hasWholeArguments(call))) {
      call = { index, id: id ?? "", name: "", arguments: "" };
      this.rawCalls.push(call);
    }
    call.extraContent ??= extra_content;
    call.name ||= fragment?.name ?? "";
    call.arguments += fragment?.arguments ?? "";
    this.onOutput(fragment?.arguments ?? "");
  }
}

function hasWholeArguments(call: ToolCall): boolean {
  return tryParseJson(call.arguments, z.unknown()) !== undefined;
}
