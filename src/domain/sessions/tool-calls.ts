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
const WithPath = z.object({ path: z.string() });

type ParsedArguments<T> = { ok: true; value: T } | { ok: false; problem: string };

/** Models often send null for an argument that they mean to leave out. */
function dropNull(_key: string, value: unknown): unknown {
  return value ?? undefined;
}

export function parseToolArguments<T>(call: ToolCall, schema: z.ZodType<T>): ParsedArguments<T> {
  let json: unknown;
  try {
    json = JSON.parse(call.arguments.trim() || "{}", dropNull);
  } catch (error) {
    return { ok: false, problem: `The arguments of ${call.name} are not JSON: ${getErrorMessage(error)}` };
  }
  const parsed = schema.safeParse(json);
  return parsed.success
    ? { ok: true, value: parsed.data }
    : { ok: false, problem: `Wrong arguments for ${call.name}: ${describeZodError(parsed.error)}` };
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
