import * as vscode from "vscode";
import * as z from "zod";
import type { Model, ModelMessage } from "../domain/model";
import { parseArguments } from "../domain/tool";
import { OWN_VENDOR, signalOf } from "./editor-model";

// Not an object literal where it is used, because isUserSelectable is missing from the stable typings.
const information = {
  id: "worker",
  name: "Superagent",
  family: "superagent",
  version: "1",
  maxInputTokens: 128_000,
  maxOutputTokens: 8000,
  capabilities: { toolCalling: true },
  isUserSelectable: true,
};

/**
 * Chat calls no participant until it has a model, and without Copilot it has none. So the Worker's model is offered
 * as one. `@superagent` never uses it this way, but it answers for real if another extension asks.
 */
export function registerChatModel(model: () => Model): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  const registration = vscode.lm.registerLanguageModelChatProvider(OWN_VENDOR, {
    onDidChangeLanguageModelChatInformation: changed.event,
    provideLanguageModelChatInformation: () => [information],
    provideTokenCount: (_model, text) => Promise.resolve(Math.ceil(Buffer.byteLength(JSON.stringify(text)) / 3)),
    async provideLanguageModelChatResponse(_model, messages, { tools = [] }, progress, token): Promise<void> {
      const specs = tools.map(({ name, description, inputSchema }) => ({
        name,
        description,
        parameters: { type: "object", ...inputSchema },
      }));
      const { text, calls } = await model().complete(
        { role: "worker", messages: messages.flatMap(fromEditorMessage), tools: specs },
        signalOf(token),
      );
      if (text) progress.report(new vscode.LanguageModelTextPart(text));
      for (const call of calls) {
        const input = parseArguments(call, z.looseObject({}));
        if (!input.ok) throw new Error(input.problem);
        progress.report(new vscode.LanguageModelToolCallPart(call.id, call.name, input.value));
      }
    },
  });
  // Until it is told of a change, VS Code does not ask a provider for its models.
  changed.fire();
  return vscode.Disposable.from(registration, changed);
}

function fromEditorMessage({ role, content }: vscode.LanguageModelChatRequestMessage): ModelMessage[] {
  const text = textOf(content);
  if (role === vscode.LanguageModelChatMessageRole.Assistant) {
    const calls = content
      .filter((part) => part instanceof vscode.LanguageModelToolCallPart)
      .map(({ callId, name, input }) => ({ id: callId, name, arguments: JSON.stringify(input) }));
    return [{ role: "assistant", model: information.id, text, calls }];
  }
  const results = content
    .filter((part) => part instanceof vscode.LanguageModelToolResultPart)
    .map((part): ModelMessage => ({ role: "tool", call: part.callId, text: textOf(part.content) }));
  return text ? [...results, { role: "user", text }] : results;
}

function textOf(parts: readonly unknown[]): string {
  return parts.map((part) => (part instanceof vscode.LanguageModelTextPart ? part.value : "")).join("");
}
