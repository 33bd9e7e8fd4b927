import type OpenAI from "openai";
import type { ModelMessage } from "../../../domain/sessions/model";
import { toOpenAiSchema } from "../openai-schema";
import { readReplay } from "../replay";
import type { WireCall } from "../wire-format";
import type { Quirks } from "./quirks";
import { ChatReplay } from "./replay";

const FORCED_TOOL_CALL = { thinking: { type: "disabled" }, tool_choice: "required" } as const;
const CACHE_MARK = { cache_control: { type: "ephemeral" } };
/** Google documents this value for a tool call that Gemini did not sign, such as another model's. */
const PLACEHOLDER_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } };
const REASONING_FIELDS = ["reasoning_content", "reasoning"];

export function buildRequest(call: WireCall, quirks: Quirks): OpenAI.ChatCompletionCreateParamsStreaming {
  const { model, role, messages, tools } = call;
  const toolFields = {
    tools: tools.map((tool) => ({
      type: "function" as const,
      function: quirks.needsOpenAiSchemas ? { ...tool, parameters: toOpenAiSchema(tool.parameters) } : tool,
    })),
    ...(role === "router" && quirks.canForceToolCall && FORCED_TOOL_CALL),
  };
  const marked = quirks.needsCacheMarks ? chooseCacheMarks(call) : [];
  return {
    model,
    messages: messages.map((message, position) =>
      message.role === "assistant"
        ? toAssistantMessage(message, model, quirks)
        : toInputMessage(message, marked.includes(position)),
    ),
    ...(tools.length > 0 && toolFields),
    stream: true,
    stream_options: { include_usage: true },
  };
}

/**
 * Returns the positions of the instructions, the end of the previous request and the end of this one. Claude looks only
 * twenty blocks back from a mark, which many parallel calls exceed. A write costs extra, and the Router's messages
 * seldom come again, so only its instructions are marked.
 */
function chooseCacheMarks({ role, messages }: WireCall): number[] {
  if (role === "router") return [0];
  return [0, messages.findLastIndex((message) => message.role === "assistant") - 1, messages.length - 1];
}

function toInputMessage(
  message: Exclude<ModelMessage, { role: "assistant" }>,
  isMarked: boolean,
): OpenAI.ChatCompletionMessageParam {
  const text = message.role === "tool" ? message.text || "(empty)" : message.text;
  // Claude refuses a mark on an empty text.
  const mark = isMarked && text.trim() !== "" ? CACHE_MARK : undefined;
  const textPart = { type: "text" as const, text, ...mark };
  const content = mark ? [textPart] : text;
  if (message.role === "tool") return { role: "tool", tool_call_id: message.call, content };
  if (message.role === "system" || !message.pictures?.length) return { role: message.role, content };
  const pictures = message.pictures.map(({ type, base64 }) => ({
    type: "image_url" as const,
    image_url: { url: `data:${type};base64,${base64}` },
  }));
  return { role: "user", content: [textPart, ...pictures] };
}

function toAssistantMessage(
  message: Extract<ModelMessage, { role: "assistant" }>,
  model: string,
  quirks: Quirks,
): OpenAI.ChatCompletionMessageParam {
  const { text, calls, reasoning } = message;
  const { reasoningDetails, extraContents } = readReplay(message, ChatReplay) ?? {};
  // Reasoning from another model or another format would be an unknown field to this server.
  const isOwnReasoning = reasoning && message.model === model && REASONING_FIELDS.includes(reasoning.field);
  const toolCalls = calls.map(({ id, ...call }, position) => ({
    id,
    type: "function" as const,
    function: call,
    extra_content:
      extraContents?.[position] ?? (quirks.needsSignatures && position === 0 ? PLACEHOLDER_SIGNATURE : undefined),
  }));
  return {
    role: "assistant",
    content: text,
    ...(quirks.needsReasoningContent && { reasoning_content: "" }),
    ...(isOwnReasoning && { [reasoning.field]: reasoning.text }),
    ...(reasoningDetails && { reasoning_details: reasoningDetails }),
    ...(toolCalls.length > 0 && { tool_calls: toolCalls }),
  };
}
