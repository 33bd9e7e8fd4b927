import { createHash } from "node:crypto";
import type OpenAI from "openai";
import type { ModelMessage, ToolSpec } from "../../../domain/sessions/model";
import { toOpenAiSchema } from "../openai-schema";
import { readReplay } from "../replay";
import type { WireCall } from "../wire-format";
import { ResponsesReplay } from "./replay";

/** A part of a request that some models or accounts refuse. `reasoning` is both `effort` and `summary`. */
export type OptionalPart = "include" | "reasoning" | "effort" | "summary";

type InputItem = OpenAI.Responses.ResponseInputItem;

const MAX_CALL_ID_CHARS = 64;
const MAX_NAME_CHARS = 64;

export function buildRequest(
  call: WireCall,
  omitted: ReadonlySet<OptionalPart>,
): OpenAI.Responses.ResponseCreateParamsStreaming {
  const isRouter = call.role === "router";
  const reasoning: OpenAI.Reasoning = {
    // Some models do not reason at all unless they are given an effort.
    ...(!omitted.has("effort") && { effort: isRouter ? "low" : "medium" }),
    ...(!omitted.has("summary") && !isRouter && { summary: "auto" }),
  };
  const toolFields = { tools: call.tools.map(toFunctionTool), ...(isRouter && { tool_choice: "required" as const }) };
  return {
    model: call.model,
    input: call.messages.flatMap(toInputItems),
    ...(call.tools.length > 0 && toolFields),
    ...(!omitted.has("reasoning") && Object.keys(reasoning).length > 0 && { reasoning }),
    ...(!omitted.has("include") && { include: ["reasoning.encrypted_content"] }),
    prompt_cache_key: getCacheKey(call),
    store: false,
    stream: true,
  };
}

/** This API is strict unless told otherwise, and a strict tool has no optional arguments. */
function toFunctionTool({ name, description, parameters }: ToolSpec): OpenAI.Responses.FunctionTool {
  return { type: "function", name, description, parameters: toOpenAiSchema(parameters), strict: false };
}

/** Requests with one key go to one cache, which overflows if it is busy. So each Worker's session has its own. */
function getCacheKey({ role, messages }: WireCall): string {
  const opening = messages.slice(0, role === "router" ? 1 : 2);
  return hash(opening.map(({ text }) => text).join("\n"));
}

function toInputItems(message: ModelMessage): InputItem[] {
  if (message.role === "tool")
    return [{ type: "function_call_output", call_id: toCallId(message.call), output: message.text || "(empty)" }];
  if (message.role === "assistant") return toAssistantItems(message);
  const { role, text, pictures = [] } = message;
  const images = pictures.map(({ type, base64 }) => ({
    type: "input_image" as const,
    image_url: `data:${type};base64,${base64}`,
    detail: "auto" as const,
  }));
  return [{ type: "message", role, content: [{ type: "input_text", text }, ...images] }];
}

function toAssistantItems(message: Extract<ModelMessage, { role: "assistant" }>): InputItem[] {
  const { text, calls } = message;
  // Reasoning is refused unless a message or a call follows it.
  if (!text && calls.length === 0) return [];
  const { reasoning = [], phase } = readReplay(message, ResponsesReplay) ?? {};
  const items = reasoning.map((item): InputItem => ({ type: "reasoning", ...item, summary: [] }));
  if (text) items.push({ type: "message", role: "assistant", content: text, phase });
  for (const call of calls) {
    // A name that a model has made up is refused even in the history, unless it is a valid one.
    const name = call.name.replace(/[^\w-]/g, "_").slice(0, MAX_NAME_CHARS) || "_";
    items.push({ type: "function_call", call_id: toCallId(call.id), name, arguments: call.arguments });
  }
  return items;
}

/** Another provider's ids can be longer than this API allows. */
function toCallId(id: string): string {
  return id.length > MAX_CALL_ID_CHARS ? `call_${hash(id)}` : id;
}

function hash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}
