// Stands in for Copilot: offers the scripted endpoint as one of VS Code's language models.
const vscode = require("vscode");

const textOf = (parts) =>
  parts.map((part) => (part instanceof vscode.LanguageModelTextPart ? part.value : "")).join("");

function toWire({ role, content }, index) {
  const result = content.find((part) => part instanceof vscode.LanguageModelToolResultPart);
  if (result) return { role: "tool", tool_call_id: result.callId, content: textOf(result.content) };
  if (role === vscode.LanguageModelChatMessageRole.User)
    return { role: index === 0 ? "system" : "user", content: textOf(content) };
  const calls = content.filter((part) => part instanceof vscode.LanguageModelToolCallPart);
  const tool_calls = calls.map(({ callId, name, input }) => ({
    id: callId,
    function: { name, arguments: JSON.stringify(input) },
  }));
  return { role: "assistant", content: textOf(content), tool_calls };
}

exports.activate = () => {
  vscode.lm.registerLanguageModelChatProvider("scripted", {
    provideLanguageModelChatInformation: () => [
      {
        id: "model",
        name: "Scripted",
        family: "scripted",
        version: "1",
        maxInputTokens: 100000,
        maxOutputTokens: 1000,
        capabilities: { toolCalling: true },
      },
    ],
    provideTokenCount: async () => 1,
    async provideLanguageModelChatResponse(_model, messages, { tools = [] }, progress) {
      const body = JSON.stringify({
        model: "scripted",
        messages: messages.map(toWire),
        tools: tools.map((tool) => ({ function: tool })),
      });
      const events = await (
        await globalThis.fetch(`${process.env.SCRIPTED_URL}/chat/completions`, { method: "POST", body })
      ).text();
      const { content, tool_calls = [] } = JSON.parse(/^data: (.*)/.exec(events)[1]).choices[0].delta;
      if (content) progress.report(new vscode.LanguageModelTextPart(content));
      for (const call of tool_calls) {
        progress.report(
          new vscode.LanguageModelToolCallPart(call.id, call.function.name, JSON.parse(call.function.arguments)),
        );
      }
    },
  });
  vscode.commands.registerCommand("scripted.ask", async () => {
    const [model] = await vscode.lm.selectChatModels({ vendor: "superagent" });
    let text = "";
    for await (const part of (await model.sendRequest([vscode.LanguageModelChatMessage.User("Hello")])).text)
      text += part;
    vscode.window.showInformationMessage(`It said: ${text}`);
  });
};
