import * as z from "zod";
import { describeZodError, getErrorMessage } from "../../lib/errors";
import { isManifest } from "../verification/file-kinds";
import type { Completion, ModelMessage, ToolCall, ToolSpec } from "./model";

/** `minLength` is still checked, but is left out of the spec to save tokens in every request. */
export function createToolSpec(name: string, description: string, schema: z.ZodType): ToolSpec {
  const parameters = z.toJSONSchema(schema, {
    io: "input",
    override: ({ jsonSchema }) => delete jsonSchema.minLength,
  });
  delete parameters.$schema;
  return { name, description, parameters };
}

const AnyObject = z.looseObject({});
const WithPath = z.looseObject({ path: z.string() });
const ScalarType = z.object({ type: z.enum(["number", "integer", "boolean"]) });

type ParsedArguments<T> = { ok: true; value: T } | { ok: false; problem: string };

/** Models often send null for an argument that they mean to leave out. */
function dropNull(_key: string, value: unknown): unknown {
  return value ?? undefined;
}

/** Refuses an argument that the schema lacks, unless the schema is loose, as it is where a model gets no second try. */
export function parseToolArguments<T>(call: ToolCall, schema: z.ZodType<T>): ParsedArguments<T> {
  let json: unknown;
  try {
    json = JSON.parse(call.arguments.trim() || "{}", dropNull);
  } catch (error) {
    return { ok: false, problem: `The arguments of ${call.name} are not JSON: ${getErrorMessage(error)}` };
  }
  const parsed = parseWithCoercion(json, schema);
  const problems = [
    ...(parsed.success ? [] : [describeZodError(parsed.error)]),
    ...describeUnknownArguments(json, schema),
  ];
  return parsed.success && problems.length === 0
    ? { ok: true, value: parsed.data }
    : { ok: false, problem: `Wrong arguments for ${call.name}: ${problems.join("; ")}` };
}

/** An MCP server checks its tools' arguments itself, so any argument is passed on. */
export function parseMcpArguments(call: ToolCall, spec: ToolSpec): ParsedArguments<Record<string, unknown>> {
  const parsed = parseToolArguments(call, AnyObject);
  if (!parsed.ok) return parsed;
  const properties = AnyObject.safeParse(spec.parameters.properties).data ?? {};
  return {
    ok: true,
    value: coerceArguments(parsed.value, (name) => ScalarType.safeParse(properties[name]).data?.type),
  };
}

function parseWithCoercion<T>(json: unknown, schema: z.ZodType<T>): z.ZodSafeParseResult<T> {
  const parsed = schema.safeParse(json);
  const input = parsed.success ? undefined : AnyObject.safeParse(json).data;
  if (parsed.success || !input) return parsed;
  const wrongTypes = parsed.error.issues.filter((issue) => issue.code === "invalid_type");
  const getType = (name: string): string | undefined =>
    wrongTypes.find(({ path }) => path.join(".") === name)?.expected;
  return schema.safeParse(coerceArguments(input, getType));
}

/** A model whose calls are written in XML has no types, so its server may send "5" for 5, and "True" for true. */
function coerceArguments(
  input: Record<string, unknown>,
  getType: (name: string) => string | undefined,
): Record<string, unknown> {
  const coerce = (text: string, type: string | undefined): unknown => {
    if (type === "boolean" && /^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
    // A longer number could lose digits.
    return (type === "number" || type === "integer") && /^-?\d{1,15}(\.\d+)?$/.test(text) ? Number(text) : text;
  };
  return Object.fromEntries(
    Object.entries(input).map(([name, value]) => [
      name,
      typeof value === "string" ? coerce(value, getType(name)) : value,
    ]),
  );
}

function describeUnknownArguments(json: unknown, schema: z.ZodType): string[] {
  if (!(schema instanceof z.ZodObject) || schema.def.catchall) return [];
  const known = Object.keys(schema.shape);
  const unknown = Object.keys(AnyObject.safeParse(json).data ?? {}).filter((name) => !known.includes(name));
  const names = unknown.map((name) => JSON.stringify(name)).join(" or ");
  return unknown.length > 0 ? [`there is no argument ${names}. The arguments are ${known.join(", ")}.`] : [];
}

/** Returns true if the call changes what the set-up command would install. */
export function editsManifest(call: ToolCall): boolean {
  const parsed = ["write", "edit"].includes(call.name) && parseToolArguments(call, WithPath);
  return parsed && parsed.ok && isManifest(parsed.value.path);
}

/** Some servers reject a history with arguments that are not a JSON object, so such arguments are sent as `{}`. */
export function toAssistantMessage({ model, text, reasoning, replay, calls }: Completion): ModelMessage {
  const isJsonObject = (call: ToolCall): boolean =>
    call.arguments.trim() !== "" && parseToolArguments(call, AnyObject).ok;
  return {
    role: "assistant",
    model,
    text,
    reasoning,
    replay,
    calls: calls.map((call) => (isJsonObject(call) ? call : { ...call, arguments: "{}" })),
  };
}
