import { expect, test, vi } from "vitest";
import * as vscode from "vscode";
import { Settings } from "../../../src/config/settings";
import { createEditorModel } from "../../../src/extension/model/editor-model";

vi.mock("vscode", () => ({
  lm: { selectChatModels: vi.fn() },
  LanguageModelChatMessage: { User: (content) => ({ content }) },
  LanguageModelDataPart: {},
  LanguageModelError: class extends Error {},
  LanguageModelToolCallPart: vi.fn(),
  LanguageModelTextPart: class {
    constructor(public value) {}
  },
  CancellationTokenSource: class {
    cancel = vi.fn();
  },
}));

const model = createEditorModel(Settings.parse({ "superagent.model.worker": "copilot/big" }));

function ask(text, sendRequest) {
  vscode.lm.selectChatModels.mockResolvedValue([{ vendor: "copilot", id: "big", maxInputTokens: 5000, sendRequest }]);
  const request = { role: "worker", messages: [{ role: "user", text }], tools: [] };
  return model.complete(request, new AbortController().signal);
}

test("a call is counted with its tokens, and one that Copilot would silently cut is not sent", async () => {
  const sendRequest = vi.fn(() => ({ stream: [new vscode.LanguageModelTextPart("y".repeat(300))] }));
  const { spend } = await ask("x".repeat(3000), sendRequest);
  expect(spend).toMatchObject({
    calls: 1,
    inputTokens: expect.closeTo(1000, -2),
    outputTokens: expect.closeTo(100, -1),
  });
  await expect(ask("x".repeat(30_000), sendRequest)).rejects.toMatchObject({ kind: "overflow" });
  expect([sendRequest.mock.calls.length, await model.findWindowTokens("copilot/big")]).toEqual([1, 5000]);
});

test.each([
  [{ name: "ChatQuotaExceeded" }, "setup"],
  [{ code: "NoPermissions" }, "setup"],
  [{ code: "Blocked" }, "transient"],
])("an error with %j is of the kind %s", async (fields, kind) => {
  const error = Object.assign(new vscode.LanguageModelError("No."), fields);
  await expect(ask("Hi", () => Promise.reject(error))).rejects.toMatchObject({ kind });
});
