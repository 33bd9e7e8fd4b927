import { expect, test } from "vitest";
import { chooseFormat } from "../../../src/adapters/model/formats";
import { resolveSettings } from "../../../src/config/settings";

test.each([
  ["https://api.deepseek.com", "deepseek-v4-pro", "chat"],
  ["https://api.deepseek.com/anthropic", "deepseek-v4-pro", "anthropic"],
  ["https://api.anthropic.com/v1/", "claude-opus-5-5", "anthropic"],
  ["https://generativelanguage.googleapis.com/v1beta/openai/", "gemini-3.8-flash", "gemini"],
  ["https://api.openai.com/v1", "gpt-6.1-sol", "responses"],
  ["https://api.openai.com/v1", "gpt-4.1", "chat"],
  ["https://shop.openai.azure.com/openai/v1", "gpt-5.6", "responses"],
  ["https://shop.openai.azure.com/openai/v1", "gpt-35-turbo", "chat"],
  ["https://openrouter.ai/api/v1", "anthropic/claude-opus-5-5", "chat"],
  ["https://api.openai.com.example.org/v1", "gpt-6.1-sol", "chat"],
  ["http://localhost:11434/v1", "gpt-oss:20b", "chat"],
])("%s with %s is spoken to as %s", (baseUrl, model, format) => {
  expect(chooseFormat("auto", baseUrl, model).name).toBe(format);
});

test("the setting wins over the address, and a wrong value is refused by its variable's name", () => {
  const api = resolveSettings({}, { SUPERAGENT_MODEL_API: "chat" })["superagent.model.api"];
  expect(chooseFormat(api, "https://api.anthropic.com", "claude-opus-5-5").name).toBe("chat");
  expect(() => resolveSettings({}, { SUPERAGENT_MODEL_API: "openai" })).toThrow(/SUPERAGENT_MODEL_API.*responses/);
});
