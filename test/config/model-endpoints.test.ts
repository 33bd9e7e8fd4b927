import { expect, test } from "vitest";
import { buildConfiguration } from "../../src/config/configuration";
import { createConfiguredModel, createUnavailableModel } from "../../src/config/model";
import { readEnvironmentKeys } from "../../src/config/model-endpoints";
import { resolveSettings } from "../../src/config/settings";

const ENV = { DEEPSEEK_API_KEY: "deepseek's", OPENAI_API_KEY: "openai's", ANTHROPIC_API_KEY: "anthropic's" };

function keysFor(values, more = {}) {
  const env = { ...ENV, ...more };
  return readEnvironmentKeys(resolveSettings(values, env), env, "superagent.model.baseUrl" in values);
}

test("a provider's variable is spent only once the person has chosen that provider", () => {
  const chosen = { "https://api.deepseek.com": "deepseek's" };
  expect(keysFor({})).toEqual({});
  expect(keysFor({ "superagent.model.baseUrl": "https://api.deepseek.com" })).toEqual(chosen);
  expect(keysFor({}, { SUPERAGENT_BASE_URL: "https://api.deepseek.com" })).toEqual(chosen);
});

test("each key in the environment belongs to one origin", () => {
  const addresses = ["https://api.anthropic.com", "http://api.openai.com/v1", "https://api.openai.com.example/v1"];
  const values = {
    "superagent.model.baseUrl": "https://api.openai.com/v1",
    "superagent.model.endpoints": Object.fromEntries(addresses.map((baseUrl, index) => [`m${index}`, { baseUrl }])),
  };
  expect(keysFor(values, { SUPERAGENT_API_KEY: "general" })).toEqual({
    "https://api.openai.com": "general",
    "https://api.anthropic.com": "anthropic's",
  });
});

test("a model with an endpoint has its own host, window and key, while the others are VS Code's", async () => {
  const endpoints = { "gpt-4o": { baseUrl: "https://api.openai.com/v1", apiKey: "${MINE}" } };
  const values = { "superagent.model.provider": "vscode", "superagent.model.endpoints": endpoints };
  const settings = resolveSettings(values, { SUPERAGENT_WORKER_MODEL: "gpt-4o" });
  const editorModel = { ...createUnavailableModel(""), findSetupProblem() {}, findWindowTokens: async () => 9000 };
  const configure = (secrets) =>
    buildConfiguration(settings, createConfiguredModel(settings, { keys: {}, secrets, editorModel }));
  const { providerOf, windowTokens, model } = configure({ MINE: "key" });
  const requests = [{ role: "worker" }, { role: "router" }, { role: "worker", model: "constructor" }];
  expect(requests.map(providerOf)).toEqual(["api.openai.com", "VS Code", "VS Code"]);
  expect([await windowTokens(), await windowTokens("copilot/other")]).toEqual([128_000, 9000]);
  expect(model.findSetupProblem()).toBeUndefined();
  expect(configure({}).model.findSetupProblem()).toContain("the secret MINE, which has no value");
});

test("a key that is written into an endpoint is refused, and not shown", () => {
  const values = { "superagent.model.endpoints": { big: { baseUrl: "https://a.example", apiKey: "sk-plain" } } };
  expect(() => resolveSettings(values, {})).toThrow(/^(?!.*sk-plain).*big > apiKey is wrong: expected the name of a/);
});
