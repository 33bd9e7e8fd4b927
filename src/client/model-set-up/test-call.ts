import * as z from "zod";
import type { Completion, ModelMessage } from "../../domain/sessions/model";
import { createToolSpec } from "../../domain/sessions/tool-calls";
import { getErrorMessage } from "../../lib/errors";
import type { Model, ModelRequest } from "../../ports/model";

const TOOLS = [createToolSpec("confirm", "Confirm that you can be reached.", z.object({}))];
/** A capable model can answer in text by chance. Each try has other words, since the same may get the same reply. */
const PROMPTS = [
  "Call the tool confirm. Then say what it returned.",
  "Do not answer in text. Make a tool call to confirm, with no arguments.",
  "This is a test of tool calls, and only a call passes it. Call your confirm tool now.",
];

/** Has each role's model call a tool and read its result, since some providers fail only at the second step. */
export async function testModelConnection(model: Model, signal: AbortSignal): Promise<string | undefined> {
  try {
    for (const role of ["router", "worker"] as const) await testRole(model, role, signal);
    return undefined;
  } catch (error) {
    return getErrorMessage(error);
  }
}

async function testRole(model: Model, role: ModelRequest["role"], signal: AbortSignal): Promise<void> {
  const ask = (messages: ModelMessage[]): Promise<Completion> =>
    model.complete({ role, tools: TOOLS, messages }, signal);
  let name = "";
  for (const text of PROMPTS) {
    const prompt: ModelMessage = { role: "user", text };
    const reply = await ask([prompt]);
    name = reply.model;
    if (!reply.calls.some((call) => call.name === "confirm")) continue;
    await ask([prompt, ...withResults(reply)]).catch((cause: unknown) => {
      throw new Error(`${reply.model} called a tool, but failed when given the result. ${getErrorMessage(cause)}`, {
        cause,
      });
    });
    return;
  }
  throw new Error(
    `${name} did not call the tool, though asked ${PROMPTS.length} times. Choose a model that can call tools.`,
  );
}

function withResults(reply: Completion): ModelMessage[] {
  // Servers refuse a history with arguments that are not JSON, and this tool takes none.
  const calls = reply.calls.map((call) => ({ ...call, arguments: "{}" }));
  const results = calls.map(({ id }): ModelMessage => ({ role: "tool", call: id, text: "Confirmed." }));
  return [{ ...reply, role: "assistant", calls }, ...results];
}
