import type Anthropic from "@anthropic-ai/sdk";
import type { ToolSpec } from "../../../domain/sessions/model";
import type { WireCall } from "../wire-format";
import { type AnthropicTurn, toTurns } from "./messages";
import type { ModelTraits } from "./model-traits";

const CACHE_MARK = { cache_control: { type: "ephemeral" } } as const;

export function buildRequest(call: WireCall, traits: ModelTraits): Anthropic.MessageCreateParamsStreaming {
  const { role, model, messages, tools } = call;
  const [first, ...rest] = messages;
  // Most models take no system message after the start, so a later one is sent as the user's.
  const [system, history] = first?.role === "system" ? [first.text, rest] : ["", messages];
  const turns = toTurns(history, traits);
  // The Router's messages differ in each call, and writing them to the cache would only add to the price.
  if (role === "worker") markForCache(turns);
  const { tool_choice, ...thinkingFields } = traits[role] ?? {};
  const offered = tools.map((tool) => ({ ...toTool(tool), eager_input_streaming: traits.streamsArguments }));
  return {
    model,
    max_tokens: traits.maxTokens,
    ...thinkingFields,
    ...(tools.length > 0 ? { tools: offered, tool_choice } : declarePastTools(turns)),
    system: system.trim() ? [{ type: "text", text: system, ...CACHE_MARK }] : undefined,
    messages: turns,
    stream: true,
  };
}

/**
 * Marks the end of this request, and the end of the previous one. The cache looks back only 20 blocks from a mark,
 * and one step with many calls adds more than that.
 */
function markForCache(turns: AnthropicTurn[]): void {
  for (const { content } of turns.filter(({ role }) => role === "user").slice(-2))
    Object.assign(content.at(-1) ?? {}, CACHE_MARK);
}

/** The API refuses alternatives at the top of a schema, which some MCP tools have, so they become a description. */
function toTool({ name, description, parameters }: ToolSpec): Anthropic.Tool {
  const { anyOf, oneOf, allOf, ...schema } = parameters;
  const rule =
    (anyOf ?? oneOf ?? allOf) ? `\nThe input must also match ${JSON.stringify({ anyOf, oneOf, allOf })}` : "";
  return { name, description: description + rule, input_schema: { ...schema, type: "object" } };
}

/** Some servers refuse a history with tool calls unless the request has tools. */
function declarePastTools(turns: AnthropicTurn[]): Pick<Anthropic.MessageCreateParams, "tools" | "tool_choice"> {
  const blocks = turns.flatMap(({ content }) => content);
  const names = new Set(blocks.flatMap((block) => (block.type === "tool_use" ? [block.name] : [])));
  const tools = [...names].map((name) => ({ name, input_schema: { type: "object" as const } }));
  return tools.length > 0 ? { tools, tool_choice: { type: "none" } } : {};
}
