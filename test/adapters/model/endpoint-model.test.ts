import { describe, expect, test } from "vitest";
import { createQueuedModel } from "../../../src/adapters/model/availability/queued-model";
import { createWireModel } from "../../../src/adapters/model/endpoint-model";
import { chooseFormat } from "../../../src/adapters/model/formats";
import { never } from "../../support/device";
import { delta, refuse, serve, serveWeb, stream } from "../../support/endpoint";

const request = { role: "worker", messages: [{ role: "user", text: "Hi" }], tools: [] };
const hello = [delta({ content: "Hello" }, "stop")];

function connect(api, baseUrl, model = "some-model") {
  const prices = { [model]: { input: 1, cachedInput: 1, output: 1 } };
  const endpoint = { baseUrl, apiKey: "secret", models: { worker: model }, prices, idleTimeoutMs: 60_000 };
  return createWireModel(endpoint, chooseFormat(api, baseUrl, model));
}

describe("a redirect to another origin", () => {
  async function redirect(api) {
    const other = await serveWeb((_request, response) => stream(response, hello));
    const headers = { location: other.url, "content-type": "text/html" };
    const { url } = await serveWeb((_request, response) => response.writeHead(308, headers).end("<p>Moved</p>"));
    const [outcome] = await Promise.allSettled([connect(api, url).complete(request, never)]);
    return { outcome, seen: other.seen };
  }

  test.each(["anthropic", "gemini"])("is a wrong address for %s, even if it comes as a web page", async (api) => {
    const { outcome, seen } = await redirect(api);
    expect(outcome.reason).toMatchObject({ kind: "setup", message: expect.stringContaining("redirects") });
    expect(seen).toEqual([]);
  });

  test.each(["chat", "responses"])("is followed for %s, without the key", async (api) => {
    const { seen } = await redirect(api);
    expect(seen).toHaveLength(1);
    expect(JSON.stringify(seen[0].headers)).not.toContain("secret");
  });
});

test("a key that may use only chat completions is told the setting for them", async () => {
  const { url } = await serve((_body, response) => refuse(response, 401, "Missing scopes: api.responses.write."));
  await expect(connect("responses", url).complete(request, never)).rejects.toMatchObject({
    kind: "setup",
    message: expect.stringMatching(/superagent\.model\.api.*"chat"/),
  });
});

test("on chat completions, an MCP server's schema is rewritten only for OpenAI's models", async () => {
  const schemas = [];
  const { url } = await serve((body, response) => {
    schemas.push(body.tools[0].function.parameters);
    stream(response, hello);
  });
  const parameters = { anyOf: [{ properties: { tags: { type: "array" } } }] };
  const tools = [{ name: "find", description: "", parameters }];
  for (const model of ["gpt-4.1", "openai/o3", "gpt-oss:20b"])
    await connect("chat", url, model).complete({ ...request, tools }, never);
  const rewritten = { type: "object", properties: { tags: { type: "array", items: {} } } };
  expect(schemas).toEqual([rewritten, rewritten, parameters]);
});

test("the cost of replies that broke off, and of a test request, is counted with the reply that follows them", async () => {
  const usage = { choices: [], usage: { prompt_tokens: 900_000, completion_tokens: 100_000 } };
  const replies = [[delta({ content: "Hel" }, "error"), usage], [], [...hello, usage], [...hello, usage]];
  const { url } = await serve((_body, response) => stream(response, replies.shift()));
  let now = 0;
  const model = createQueuedModel({
    clock: { now: () => now, awakeMs: () => now, sleep: async (ms) => void (now += ms) },
    configuration: () => ({ providerOf: () => url }),
    getModel: () => connect("chat", url),
    onStatus() {},
    signal: never,
  });
  const { spend } = await model.complete(request, never);
  expect(spend).toEqual({ calls: 1, inputTokens: 900_000, cachedTokens: 0, outputTokens: 100_000, costUsd: 3 });
});
