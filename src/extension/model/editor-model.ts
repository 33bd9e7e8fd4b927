import * as vscode from "vscode";
import { requireFitInWindow, toEditorModelError } from "../../adapters/model/editor-errors";
import { estimateInputTokens, estimateOutputTokens } from "../../adapters/model/usage";
import type { Settings } from "../../config/settings";
import type { Completion, ModelMessage, ToolCall } from "../../domain/sessions/model";
import { moveThinkingToReasoning } from "../../domain/sessions/reply-text";
import { NO_SPEND } from "../../domain/sessions/spend";
import { rejectOnAbort } from "../../lib/abort";
import { type Model, ModelError, type ModelRequest } from "../../ports/model";

export const OWN_MODEL_VENDOR = "superagent";

export function getEditorModelName({ vendor, id }: vscode.LanguageModelChat): string {
  return `${vendor}/${id}`;
}

export async function listEditorModels(): Promise<vscode.LanguageModelChat[]> {
  return (await vscode.lm.selectChatModels()).filter(({ vendor }) => vendor !== OWN_MODEL_VENDOR);
}

async function findEditorModel(name: string): Promise<vscode.LanguageModelChat | undefined> {
  return (await listEditorModels()).find((candidate) => getEditorModelName(candidate) === name);
}

/** Adapts VS Code's language models to the `Model` port. They report no usage or cost, so tokens are estimated. */
export function createEditorModel(settings: Settings): Model {
  return {
    findSetupProblem: () => undefined,
    findWindowTokens: async (name) => (await findEditorModel(name))?.maxInputTokens || undefined,
    async complete(request: ModelRequest, signal: AbortSignal): Promise<Completion> {
      const name = request.model ?? settings[`superagent.model.${request.role}`];
      const model = await findEditorModel(name);
      // This is retried: just after a start, the extension that provides the model may not have registered it yet.
      const advice = "Sign in to its provider, or choose another.";
      if (!model) throw new ModelError("unreachable", `VS Code has no language model "${name}". ${advice}`);
      const inputTokens = estimateInputTokens(request);
      requireFitInWindow(inputTokens, model.maxInputTokens, name);
      const idleSeconds = settings["superagent.model.idleTimeoutSeconds"];
      const idle = new AbortController();
      const timer = setTimeout(() => idle.abort(new Error(`it sent nothing for ${idleSeconds} s`)), idleSeconds * 1000);
      try {
        const aborted = AbortSignal.any([signal, idle.signal]);
        const reading = readReply(model, request, toCancellationToken(aborted), () => timer.refresh());
        // A provider may ignore its cancellation token.
        const reply = await rejectOnAbort(reading, aborted);
        const spend = { ...NO_SPEND, calls: 1, editorCalls: 1, inputTokens, outputTokens: estimateOutputTokens(reply) };
        return { model: name, ...moveThinkingToReasoning(reply), cutOff: false, spend };
      } catch (error) {
        signal.throwIfAborted();
        throw toEditorModelError(error, name);
      } finally {
        clearTimeout(timer);
      }
    },
  };
}

async function readReply(
  model: vscode.LanguageModelChat,
  { messages, tools }: ModelRequest,
  token: vscode.CancellationToken,
  onPart: () => void,
): Promise<{ text: string; calls: ToolCall[] }> {
  const options = {
    justification: "Superagent routes your messages and does your tickets with this model.",
    tools: tools.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters })),
  };
  let text = "";
  const calls: ToolCall[] = [];
  for await (const part of (await model.sendRequest(messages.map(toEditorMessage), options, token)).stream) {
    onPart();
    if (part instanceof vscode.LanguageModelTextPart) text += part.value;
    if (part instanceof vscode.LanguageModelToolCallPart)
      calls.push({ id: part.callId, name: part.name, arguments: JSON.stringify(part.input) });
  }
  return { text, calls };
}

/** VS Code 1.105 has this class, but its typings do not. */
const { LanguageModelDataPart } = vscode as unknown as {
  LanguageModelDataPart: { image(bytes: Uint8Array, type: string): vscode.LanguageModelTextPart };
};

/** VS Code has no system role, and takes a tool's result as part of a user's message. */
function toEditorMessage(message: ModelMessage): vscode.LanguageModelChatMessage {
  const text = new vscode.LanguageModelTextPart(message.text);
  if (message.role === "tool")
    return vscode.LanguageModelChatMessage.User([new vscode.LanguageModelToolResultPart(message.call, [text])]);
  if (message.role !== "assistant") {
    const pictures = (message.pictures ?? []).map(({ type, base64 = "" }) =>
      LanguageModelDataPart.image(Buffer.from(base64, "base64"), type),
    );
    return vscode.LanguageModelChatMessage.User([text, ...pictures]);
  }
  const calls = message.calls.map(
    (call) => new vscode.LanguageModelToolCallPart(call.id, call.name, JSON.parse(call.arguments) as object),
  );
  return vscode.LanguageModelChatMessage.Assistant(message.text || calls.length === 0 ? [text, ...calls] : calls);
}

function toCancellationToken(signal: AbortSignal): vscode.CancellationToken {
  signal.throwIfAborted();
  const source = new vscode.CancellationTokenSource();
  signal.addEventListener("abort", () => source.cancel());
  return source.token;
}

export function toAbortSignal(token: vscode.CancellationToken): AbortSignal {
  const controller = new AbortController();
  token.onCancellationRequested(() => controller.abort());
  return controller.signal;
}
