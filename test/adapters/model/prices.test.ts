import { findProvider } from "@pydantic/genai-prices";
import { expect, onTestFinished, test, vi } from "vitest";
import { priceModelCall } from "../../../src/adapters/model/prices";
import { buildConfiguration } from "../../../src/config/configuration";
import { createEndpointModel } from "../../../src/config/model";
import { Settings } from "../../../src/config/settings";
import { addSpend, NO_SPEND } from "../../../src/domain/sessions/spend";
import { findExceededLimit } from "../../../src/domain/tickets/budget";
import { createBudgetNeed } from "../../../src/domain/tickets/need";
import { formatCost } from "../../../src/lib/format";

vi.mock("@pydantic/genai-prices", { spy: true });

// Pricing only reads these addresses. Nothing is sent to them.
const HOSTED = "https://models.example.com/v1";
const PROXY = "http://127.0.0.1:4000/v1";
const USAGE = { inputTokens: 100_000, cachedTokens: 50_000, cacheWriteTokens: 10_000, outputTokens: 1000 };

function price(model, baseUrl, { usage = {}, prices = {}, pictures } = {}) {
  const request = { role: "worker", messages: [{ role: "user", text: "x".repeat(30_000), pictures }], tools: [] };
  const reply = { text: "y".repeat(3000), calls: [], ending: "complete", usage: { ...USAGE, ...usage } };
  return priceModelCall(request, reply, model, { baseUrl, prices });
}

test("a person's price comes first, then the reported cost, then the table with its rates for the cache", async () => {
  const [model, usage] = ["claude-opus-5-5", { costUsd: 7 }];
  const prices = { [model]: { input: 2, cachedInput: 1, output: 10 } };
  const spends = await Promise.all([{ usage, prices }, { usage }, {}].map((given) => price(model, HOSTED, given)));
  expect(spends.map(formatCost)).toEqual(["$0.17", "$7.00", "$0.24"]);
});

test("a long request is charged at the higher tier", async () => {
  const usage = { inputTokens: 300_000, cachedTokens: 0, cacheWriteTokens: 0, outputTokens: 1 };
  expect((await price("gpt-6.1-sol", "https://api.openai.com/v1", { usage })).costUsd).toBeCloseTo(1.2);
});

test("an off-peak discount counts only at the provider's own address", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2027-01-05T20:00:00Z") });
  onTestFinished(() => vi.useRealTimers());
  const peak = (50_000 * 1.32 + 50_000 * 0.044 + 1000 * 3.96) / 1e6;
  expect((await price("deepseek-v4-pro", PROXY)).costUsd).toBeCloseTo(peak, 9);
  expect((await price("deepseek-v4-pro", "https://api.deepseek.com")).costUsd).toBeCloseTo(peak / 2, 9);
  vi.setSystemTime(new Date("2027-01-06T02:00:00Z"));
  expect((await price("deepseek-v4-pro", "https://api.deepseek.com")).costUsd).toBeCloseTo(peak, 9);
});

test("the table is searched once for a model at an address", async () => {
  vi.mocked(findProvider).mockClear();
  for (const baseUrl of [HOSTED, PROXY, HOSTED, PROXY]) await price("asked-for-twice", baseUrl);
  expect(findProvider).toHaveBeenCalledTimes(2);
});

test.each([
  ["mystery", HOSTED, "~$0.70"],
  ["mystery", "https://api.openai.com/v1", "~$0.70"],
  ["mystery", "http://172.32.0.1/v1", "~$0.70"],
  ["mystery", "http://[2001:db8::1]/v1", "~$0.70"],
  ["mystery", "https://localhost.example.com/v1", "~$0.70"],
  ["mystery", PROXY, "$0.00"],
  ["mystery", "http://[::1]:8080/v1", "$0.00"],
  ["mystery", "http://192.168.1.9:8000/v1", "$0.00"],
  ["mystery", "http://gpu-box:8000/v1", "$0.00"],
  ["claude-opus-5-5", PROXY, "$0.24"],
  ["anthropic/claude-opus-5.5", PROXY, "$0.24"],
  ["anthropic/claude-opus-5.5:thinking", PROXY, "$0.24"],
  ["bedrock/claude-opus-5-5", PROXY, "$0.24"],
  ["mystery/new-model:free", "https://openrouter.ai/api/v1", "$0.00"],
  ["openrouter/free", "https://openrouter.ai/api/v1", "$0.00"],
  ["openai/gpt-oss-20b:free", HOSTED, "$0.00"],
  ["mystery/free", "https://openrouter.ai/api/v1", "~$0.70"],
  ["gpt-oss-20b", HOSTED, "$0.003"],
  ["gpt-oss-20b", PROXY, "$0.00"],
  ["deepseek-r1:latest", PROXY, "$0.00"],
  ["deepseek-r1", "http://localhost:11434/v1", "$0.00"],
])("a call to %s at %s costs %s", async (model, baseUrl, cost) => {
  expect(formatCost(await price(model, baseUrl))).toBe(cost);
});

test("a call with no usage is estimated from its text, and a picture's bytes are not text", async () => {
  const usage = { inputTokens: 0, cachedTokens: 0, cacheWriteTokens: 0, outputTokens: 0 };
  const spend = await price("claude-opus-5-5", HOSTED, { usage, pictures: [{ base64: "z".repeat(1e6) }] });
  expect(spend.costUsd).toBeCloseTo((10_000 * 4 + 1000 * 20) / 1e6, 3);
  expect(spend.estimatedUsd).toBe(spend.costUsd);
});

test("more cached tokens than input cannot lower the cost", async () => {
  expect(await price("claude-opus-5-5", HOSTED, { usage: { inputTokens: 10 } })).toMatchObject({
    inputTokens: 60_000,
    costUsd: expect.closeTo(0.08),
  });
});

test("a budget's question states the assumed price, if estimates helped to use the budget up", async () => {
  const ask = (spend, renewedAt) =>
    createBudgetNeed(findExceededLimit({ usd: 0.2, tokens: 1e9 }, spend, renewedAt)).text;
  const estimated = await price("mystery", HOSTED);
  const total = addSpend(estimated, await price("claude-opus-5-5", HOSTED));
  expect(ask(total, NO_SPEND)).toMatch(/estimate.*\$10 for a million input tokens and \$50/);
  expect(ask(total, estimated)).not.toContain("estimate");
});

test("the window is that of the named model, unless it is unknown or set", async () => {
  const windowsWith = (values) => {
    const settings = Settings.parse({ "superagent.model.baseUrl": PROXY, ...values });
    const { windowTokens } = buildConfiguration(settings, createEndpointModel(settings));
    return Promise.all([undefined, "gpt-4o", "mystery"].map((name) => windowTokens(name)));
  };
  expect(await windowsWith({})).toEqual([1_000_000, 128_000, 200_000]);
  expect(await windowsWith({ "superagent.model.contextWindow": 9000 })).toEqual([9000, 9000, 9000]);
});

test.each([
  "anthropic/claude-sonnet-4-5",
  "gemini/gemini-2.5-pro",
  "azure/gpt-5",
  "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
])("%s is not free behind a private proxy", async (model) =>
  expect((await price(model, PROXY)).costUsd).toBeGreaterThan(0),
);
