import type * as Gemini from "@google/genai";
import type { WireCall } from "../wire-format";
import { toContents, toFunctionName } from "./contents";

/** The SDK is passed in for its enums, since it is loaded only when a call is made. */
export function buildRequest(call: WireCall, sdk: typeof Gemini): Gemini.GenerateContentParameters {
  const { model, role, messages, tools } = call;
  const system = messages[0]?.role === "system" ? messages[0] : undefined;
  // `parameters` takes only a subset of OpenAPI, and refuses much of what MCP servers put in their schemas.
  const functionDeclarations = tools.map(({ name, description, parameters }) => ({
    name: toFunctionName(name),
    description,
    parametersJsonSchema: parameters,
  }));
  const toolFields = {
    tools: [{ functionDeclarations }],
    ...(role === "router" && { toolConfig: { functionCallingConfig: { mode: sdk.FunctionCallingConfigMode.ANY } } }),
  };
  return {
    model,
    contents: toContents(messages.slice(system ? 1 : 0)),
    config: {
      ...(system?.text && { systemInstruction: system.text }),
      ...(tools.length > 0 && toolFields),
      thinkingConfig: chooseThinking(call, sdk),
    },
  };
}

/** The Router thinks as little as its model allows. A model refuses a thinking setting that it does not have. */
function chooseThinking({ model, role }: WireCall, sdk: typeof Gemini): Gemini.ThinkingConfig | undefined {
  const thinksByDefault = /gemini-(?!1\.|2\.0|2\.5-flash-lite)/.test(model);
  if (!thinksByDefault) return undefined;
  if (role === "worker") return { includeThoughts: true };
  // Flash-Lite already thinks less than the low level, which is the least that all later models accept.
  if (model.includes("flash-lite")) return undefined;
  if (model.includes("gemini-2.5")) return { thinkingBudget: model.includes("pro") ? 128 : 0 };
  return { thinkingLevel: sdk.ThinkingLevel.LOW };
}
