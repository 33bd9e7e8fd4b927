import { expect, test } from "vitest";
import { findModelAccess } from "../../src/config/agent-models";
import { createAgentFinder } from "../../src/config/agents";
import { Settings } from "../../src/config/settings";

const [ANTHROPIC, DEEPSEEK, GATEWAY] = ["api.anthropic.com", "api.deepseek.com", "gateway.example"].map(
  (host) => `https://${host}`,
);
const SECRETS = { [DEEPSEEK]: "deepseek-key", MINE: "named-key" };
const EXPORTED = { ANTHROPIC_API_KEY: "exported-key" };
const CLAUDE = { name: "claude", api: "anthropic" };

const toSources = (values = {}, env = {}) => ({ settings: Settings.parse(values), secrets: SECRETS, env });
const withEndpoint = (name, baseUrl, api) => ({
  "superagent.model.endpoints": { [name]: { baseUrl, api, apiKey: "${MINE}" } },
});

test.each([
  ["the Worker's model, if it speaks any format", {}, {}, {}, [DEEPSEEK, "deepseek-key", "deepseek-v4-pro"]],
  ["its maker's variable and its own model", CLAUDE, {}, EXPORTED, [ANTHROPIC, "exported-key", undefined]],
  ["a named model at its maker", { ...CLAUDE, model: "opus" }, {}, EXPORTED, [ANTHROPIC, "exported-key", "opus"]],
  [
    "the key of another model of its maker",
    CLAUDE,
    withEndpoint("haiku", ANTHROPIC),
    EXPORTED,
    [ANTHROPIC, "named-key", undefined],
  ],
  [
    "a named model's endpoint",
    { ...CLAUDE, model: "big" },
    withEndpoint("big", GATEWAY, "anthropic"),
    EXPORTED,
    [GATEWAY, "named-key", "big"],
  ],
  [
    "the address that was exported with the key",
    CLAUDE,
    {},
    { ...EXPORTED, ANTHROPIC_BASE_URL: GATEWAY },
    [GATEWAY, "exported-key", undefined],
  ],
])("an agent uses %s", (_title, agent, values, env, expected) => {
  const { baseUrl, apiKey, model } = findModelAccess(agent, toSources(values, env));
  expect([baseUrl, apiKey, model]).toEqual(expected);
});

test.each([
  [{ name: "codex", api: "responses" }, {}, EXPORTED, /codex needs an API key for OpenAI.*Set OPENAI_API_KEY/],
  [{ name: "opencode" }, { "superagent.model.provider": "vscode" }, {}, /cannot use VS Code's language models/],
  [CLAUDE, {}, { ...EXPORTED, ANTHROPIC_BASE_URL: "nowhere" }, /ANTHROPIC_BASE_URL is not an address/],
])("%j is told why it has no model", (agent, values, env, problem) => {
  expect(() => findModelAccess(agent, toSources(values, env))).toThrow(problem);
});

test("a person's own agent gets the proxy only if a variable takes its address, and never the real key", async () => {
  const agents = {
    mine: { command: ["node"], env: { URL: "{url}/v1", KEY: "{key}", MODEL: "openai/{model}" } },
    plain: { command: ["node"], env: { COLOR: "no" } },
    typo: { model: "big" },
  };
  const find = createAgentFinder(toSources({ "superagent.agents": agents }), async () => 100_000);
  const [mine, plain] = await Promise.all(
    ["mine", "plain"].map((name) => find(name, { key: "made-up", model: "big" })),
  );
  const place = { url: "http://127.0.0.1:1", home: "/home" };
  expect(mine.configure(place).env).toEqual({ URL: `${place.url}/v1`, KEY: "made-up", MODEL: "openai/big" });
  expect([Boolean(mine.proxy), plain.proxy, plain.configure(place).env]).toEqual([true, undefined, { COLOR: "no" }]);
  await expect(find("typo", {})).rejects.toThrow("superagent.agents.typo needs a command");
  await expect(find("constructor", {})).rejects.toThrow('There is no agent "constructor"');
});
