import type OpenAI from "openai";
import type { ModelMessage } from "../../../domain/sessions/model";
import type { ModelRequest } from "../../../ports/model";

/** The Router needs a tool call. DeepSeek accepts a forced tool call only when its thinking is turned off. */
const DEEPSEEK_ROUTER_FIELDS = { thinking: { type: "disabled" }, tool_choice: "required" } as const;

/** DeepSeek is recognised by the model's name and not by the address, so that its quirks also apply behind a proxy. */
const isDeepSeek = (model: string): boolean => /^deepseek-[^:]*$/.test(model);

export function buildChatRequest(request: ModelRequest, model: string): OpenAI.ChatCompletionCreateParamsStreaming {
  const toolFields = {
    tools: request.tools.map((tool) => ({ type: "function" as const, function: tool })),
    ...(request.role === "router" && isDeepSeek(model) && DEEPSEEK_ROUTER_FIELDS),
  };
  return {
    model,
    messages: request.messages.map((message) => toChatMessage(message, model)),
    ...(request.tools.length > 0 && toolFields),
    stream: true,
    stream_options: { include_usage: true },
  };
}

function toChatMessage(message: ModelMessage, model: string): OpenAI.ChatCompletionMessageParam {
  if (message.role === "tool") return { role: "tool", tool_call_id: message.call, content: message.text || "(empty)" };
  if (message.role === "user" && message.pictures?.length) {
    const pictures = message.pictures.map(({ type, base64 }) => ({
      type: "image_url" as const,
      image_url: { url: `data:${type};base64,${base64}` },
    }));
    return { role: "user", content: [{ type: "text", text: message.text }, ...pictures] };
  }
  if (message.role !== "assistant") return { role: message.role, content: message.text };
  const { text, calls, reasoning } = message;
  return {
    role: "assistant",
    content: text,
    // DeepSeek demands this field on every assistant message, even on one that had no reasoning.
    ...(isDeepSeek(model) && { reasoning_content: "" }),
    // Another model's reasoning, from before a change of settings, would be an unknown field to this model.
    ...(reasoning && message.model === model && { [reasoning.field]: reasoning.text }),
    ...(calls.length > 0 && { tool_calls: calls.map(({ id, ...call }) => ({ id, type: "function", function: call })) }),
  };
}
