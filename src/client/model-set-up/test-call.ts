import * as z from "zod";
import type { ModelMessage } from "../../domain/sessions/model";
import { createToolSpec } from "../../domain/sessions/tool-calls";
import { getErrorMessage } from "../../lib/errors";
import type { Model, ModelRequest } from "../../ports/model";

/** Has each role's model call a tool and read its result, since some providers fail only at the second step. */
export async function testModelConnection(model: Model, signal: AbortSignal): Promise<string | undefined> {
  try {
    for (const role of ["router", "worker"] as const) await makeToolCall(model, role, signal);
    return undefined;
  } catch (error) {
    return getErrorMessage(error);
  }
}

async function makeToolCall(model: Model, role: ModelRequest["role"], signal: AbortSignal): Promise<void> {
  const tools = [createToolSpec("confirm", "Confirm that you can be reached.", z.object({}))];
  const messages: ModelMessage[] = [{ role: "user", text: "Call the tool confirm. Then say what it returned." }];
  const reply = await model.complete({ role, tools, messages }, signal);
  if (!reply.calls.some(({ name }) => name === "confirm"))
    throw new Error(`${reply.model} did not call the tool that it was asked to. Choose a model that can call tools.`);
  // Servers refuse a history with arguments that are not JSON, and this tool takes none.
  messages.push({ ...reply, role: "assistant", calls: reply.calls.map((call) => ({ ...call, arguments: "{}" })) });
  for (const { id } of reply.calls) messages.push({ role: "tool", call: id, text: "Confirmed." });
  await model.complete({ role, tools, messages }, signal).catch((cause: unknown) => {
    throw new Error(`${reply.model} called a tool, but failed when given the result. ${getErrorMessage(cause)}`, {
      cause,
    });
  });
}
