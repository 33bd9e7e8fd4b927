import * as vscode from "vscode";
import * as z from "zod";
import type { ModelMessage } from "../../domain/sessions/model";
import { parseToolArguments } from "../../domain/sessions/tool-calls";
import type { Model } from "../../ports/model";
import { OWN_MODEL_VENDOR, toAbortSignal } from "../model/editor-model";

// The stable typings lack isUserSelectable, so TypeScript would reject this object if it were written inline.
const MODEL_INFORMATION = {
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
 * Offers the Worker's model to VS Code, because Chat calls no participant until it has a model, and without Copilot it
 * has none. `@superagent` never calls the model this way, but another extension can.
 */
export function registerChatModel(getModel: () => Model): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  const registration = vscode.lm.registerLanguageModelChatProvider(OWN_MODEL_VENDOR, {
    onDidChangeLanguageModelChatInformation: changed.event,
    provideLanguageModelChatInformation: () => [MODEL_INFORMATION],
    provideTokenCount: (_model, text) => Promise.resolve(Math.ceil(Buffer.byteLength(JSON.stringify(text)) / 3)),
    async provideLanguageModelChatResponse(_model, messages, { tools = [] }, progress, token): Promise<void> {
      const specs = tools.map(({ name, description, inputSchema }) => ({
        name,
        description,
        parameters: { type: "object", ...inputSchema },
      }));
      const request = { role: "worker" as const, messages: messages.flatMap(fromEditorMessage), tools: specs };
      const { text, calls } = await getModel().complete(request, toAbortSignal(token));
      if (text) progress.report(new vscode.LanguageModelTextPart(text));
      for (const call of calls) {
        const input = parseToolArguments(call, z.looseObject({}));
        if (!input.ok) throw new Error(input.problem);
        progress.report(new vscode.LanguageModelToolCallPart(call.id, call.name, input.value));
      }
    },
  });
  // VS Code asks a provider for its models only after a change event.
  changed.fire();
  return vscode.Disposable.from(registration, changed);
}

function fromEditorMessage({ role, content }: vscode.LanguageModelChatRequestMessage): ModelMessage[] {
  const text = joinTextParts(content);
  if (role === vscode.LanguageModelChatMessageRole.Assistant) {
    const calls = content
      .filter((part) => part instanceof vscode.LanguageModelToolCallPart)
      .map(({ callId, name, input }) => ({ id: callId, name, arguments: JSON.stringify(input) }));
    return [{ role: "assistant", model: MODEL_INFORMATION.id, text, calls }];
  }
  const results = content
    .filter((part) => part instanceof vscode.LanguageModelToolResultPart)
    .map((part): ModelMessage => ({ role: "tool", call: part.callId, text: joinTextParts(part.content) }));
  return text ? [...results, { role: "user", text }] : results;
}

function joinTextParts(parts: readonly unknown[]): string {
  return parts.map((part) => (part instanceof vscode.LanguageModelTextPart ? part.value : "")).join("");
}
