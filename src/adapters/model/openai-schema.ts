import * as z from "zod";
import type { ToolSpec } from "../../domain/sessions/model";

const KEYWORDS_REFUSED_AT_TOP = ["anyOf", "oneOf", "allOf", "enum", "not"];

const WithProperties = z.object({ properties: z.record(z.string(), z.unknown()) }).catch({ properties: {} });

/** One schema that OpenAI refuses fails the whole request, so valid forms that MCP servers use are rewritten. */
export function toOpenAiSchema(parameters: ToolSpec["parameters"]): ToolSpec["parameters"] {
  const branches = [parameters.anyOf, parameters.oneOf, parameters.allOf].flat();
  const properties = [...branches, parameters].flatMap((schema) =>
    Object.entries(WithProperties.parse(schema).properties),
  );
  const keywords = Object.entries(parameters).filter(([keyword]) => !KEYWORDS_REFUSED_AT_TOP.includes(keyword));
  const schema = { ...Object.fromEntries(keywords), type: "object", properties: Object.fromEntries(properties) };
  return withArrayItems(schema);
}

/** Gives `items` to each array's schema that lacks it, at any depth. */
function withArrayItems(schema: object): Record<string, unknown> {
  const visit = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(visit);
    return typeof value === "object" && value !== null ? withArrayItems(value) : value;
  };
  const copy = Object.fromEntries(Object.entries(schema).map(([key, value]) => [key, visit(value)]));
  return [copy.type].flat().includes("array") ? { items: {}, ...copy } : copy;
}
