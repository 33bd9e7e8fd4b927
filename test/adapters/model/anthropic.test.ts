import { describe, expect, onTestFinished, test, vi } from "vitest";
import { anthropicFormat } from "../../../src/adapters/model/anthropic/format";
import { createWireModel } from "../../../src/adapters/model/endpoint-model";
import { toAssistantMessage } from "../../../src/domain/sessions/tool-calls";
import { call, calls, serve, serveWeb } from "../../support/endpoint";
import { startAnthropic } from "../../support/models/anthropic";

const CURRENT = "claude-opus-5-5";
const { signal } = new AbortController();
const tool = (name, parameters = { type: "object" }) => ({ name, description: "", parameters });
const TOOLS = [tool("read"), tool("finish")];
const user = (text) => ({ role: "user", text });
const opening = () => [{ role: "system", text: "Work well. ".repeat(500) }, user("Hi")];
const reads = { reasoning: "Let me look.", text: "Reading.", ...call("read", { path: "a" }) };
const thinkingIn = ({ messages }) => messages.flatMap(({ content }) => content).filter((block) => "thinking" in block);

function connect(baseUrl, model = CURRENT, apiKey = "sk-test") {
  const endpoint = { baseUrl, apiKey, models: { router: model, worker: model }, prices: {}, idleTimeoutMs: 60_000 };
  const complete = (messages, fields = {}) =>
    createWireModel(endpoint, anthropicFormat).complete({ role: "worker", messages, tools: TOOLS, ...fields }, signal);
  /** Adds the model's reply and a result for each of its calls to `messages`. */
  const step = async (messages, fields) => {
    const completion = await complete(messages, fields);
    const results = completion.calls.map(({ id }) => ({ role: "tool", call: id, text: "A line. ".repeat(100) }));
    messages.push(toAssistantMessage(completion), ...results);
    return completion;
  };
  return { complete, step };
}

async function start(reply = reads, model = CURRENT) {
  const server = await startAnthropic({ worker: () => reply, router: () => call("decide"), key: "sk-test" });
  return { ...server, ...connect(server.url, model) };
}

describe("each generation of models", () => {
  const lowEffort = { output_config: { effort: "low" } };
  const forced = { tool_choice: { type: "any" } };
  test.each([
    [CURRENT, "adaptive", lowEffort],
    ["claude-opus-5", "adaptive", lowEffort],
    ["claude-sonnet-4-6", "adaptive", lowEffort],
    ["claude-haiku-4-5-20251001", "enabled", forced],
    ["deepseek-v4-pro", undefined, { ...forced, thinking: { type: "disabled" } }],
  ])("%s thinks as a Worker, gets its thinking back, and is brief as the Router", async (name, type, routerFields) => {
    const { step, complete, received } = await start(reads, name);
    const messages = opening();
    expect(await step(messages)).toMatchObject({
      text: "Reading.",
      reasoning: { text: "Let me look." },
      calls: [{ name: "read", arguments: '{"path":"a"}' }],
    });
    await step(messages);
    expect(received[1].thinking?.type).toBe(type);
    expect(thinkingIn(received[1])).toMatchObject([{ thinking: "Let me look." }]);
    await complete([opening()[0], user("{}")], { role: "router", tools: [tool("decide")] });
    expect(received[2]).toMatchObject(routerFields);
  });
});

describe("thinking", () => {
  test.each([
    ["a result is shortened", (messages) => void (messages[3].text = "Short."), 2],
    ["a replay is erased", (messages) => void (messages[2].replay.json = "[erased]"), 1],
    ["the tools change", () => ({ tools: [...TOOLS, tool("search")] }), 1],
  ])("that is void once %s is left out, and later thinking is sent", async (_name, change, kept) => {
    const { step, received } = await start();
    const messages = opening();
    for (let count = 0; count < 3; count++) await step(messages);
    const fields = change(messages);
    await step(messages, fields);
    await step(messages, fields);
    expect(thinkingIn(received.at(-1))).toHaveLength(kept);
  });

  test("that is refused costs one more attempt, and is not sent again", async () => {
    const { step, received, faults } = await start();
    const messages = opening();
    await step(messages);
    messages[2].replay.json = messages[2].replay.json.replace("Let me look.", "Altered.");
    await step(messages);
    await step(messages);
    expect(faults.splice(0)).toEqual([expect.stringContaining("Invalid `signature`")]);
    expect(received.map((body) => thinkingIn(body).length)).toEqual([0, 1, 0, 1]);
  });

  test("keeps its place between calls, whose arguments are the message's own", async () => {
    const use = (id) => ({ type: "tool_use", id, name: "read", input: { path: id } });
    const thought = { type: "thinking", thinking: "Next.", signature: "s" };
    const blocks = [{ type: "redacted_thinking", data: "opaque" }, use("a"), thought, use("b")];
    const bodies = [];
    const { url } = await serve((body, response) => {
      bodies.push(body);
      const events = [
        ...blocks.map((content_block, index) => ({ type: "content_block_start", index, content_block })),
        { type: "message_delta", delta: { stop_reason: "tool_use" } },
      ];
      response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
    });
    const messages = opening();
    await connect(url).step(messages);
    messages[2].calls[1].arguments = '{"path":"mended"}';
    await connect(url).step(messages);
    expect(bodies[1].messages[1].content).toEqual(blocks.with(3, { ...use("b"), input: { path: "mended" } }));
  });

  test("that uses up the output limit leaves a history that can go on", async () => {
    const { step, complete } = await start({ reasoning: "Hmm", finishReason: "length" });
    const messages = opening();
    expect(await step(messages)).toMatchObject({ cutOff: true, text: "" });
    await expect(complete([...messages, user("Go on.")])).resolves.toBeDefined();
  });
});

describe("the cache", () => {
  test("supplies nine tenths of the input of fifty steps", async () => {
    const { step } = await start();
    const messages = opening();
    const total = { input: 0, cached: 0 };
    for (let count = 0; count < 50; count++) {
      const { spend } = await step(messages);
      total.input += spend.inputTokens;
      total.cached += spend.cachedTokens;
    }
    expect(total.cached / total.input).toBeGreaterThan(0.9);
  });

  test("is found after a step with more blocks than it looks back", async () => {
    const { step } = await start(calls(...Array(15).fill(["read", {}])));
    const messages = opening();
    await step(messages);
    const [second, third] = [await step(messages), await step(messages)];
    expect(third.spend.cachedTokens).toBe(second.spend.inputTokens);
  });
});

describe("a request", () => {
  const foreignStep = [
    { role: "assistant", model: "kimi", text: " ", calls: [{ id: "functions.read:0", name: "read", arguments: "[" }] },
    { role: "tool", call: "functions.read:0", text: "" },
  ];
  const history = [
    ...opening(),
    user(""),
    ...foreignStep,
    ...foreignStep,
    { role: "system", text: "New rules." },
    { role: "assistant", model: "kimi", text: "", calls: [] },
    { ...user("Look."), pictures: [{ id: "p", name: "p.png", type: "image/png", base64: "AAAA" }] },
  ];

  test.each([CURRENT, "claude-haiku-4-5", "deepseek-flash"])("to %s takes another provider's history", async (name) => {
    const { complete, requests } = await start(reads, name);
    await complete(history);
    const { messages } = requests.worker[0];
    expect(messages).toHaveLength(history.length);
    expect(messages.at(-1).content[1].image_url.url).toBe("data:image/png;base64,AAAA");
    expect(await complete(history, { tools: [] })).toMatchObject({ text: "I can be reached." });
  });

  test("describes the alternatives that a tool's schema may not have", async () => {
    const { complete, received } = await start();
    await complete(opening(), { tools: [tool("find", { anyOf: [{ required: ["id"] }] })] });
    expect(received[0].tools[0].description).toContain('{"anyOf":[{"required":["id"]}]}');
  });

  test.each(["/", "/v1", "/v1/", "/anthropic", "/anthropic/v1"])("reaches an address that ends in %s", async (path) => {
    const { url } = await start();
    expect(await connect(url + path).complete(opening())).toMatchObject({ text: "Reading." });
  });

  test("takes nothing from the environment, and follows no redirect", async () => {
    const other = await serveWeb((_request, response) => response.end());
    const { url, seen } = await serveWeb((_request, response) =>
      response.writeHead(307, { location: other.url }).end(),
    );
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("ANTHROPIC_BASE_URL", other.url);
    vi.stubEnv("ANTHROPIC_AUTH_TOKEN", "ambient");
    vi.stubEnv("ANTHROPIC_CUSTOM_HEADERS", "x-secret: ambient");
    await expect(connect(url).complete(opening())).rejects.toThrow("redirects to another address");
    expect(seen[0].headers).toMatchObject({ "x-api-key": "sk-test", authorization: "Bearer sk-test" });
    expect(JSON.stringify(seen[0].headers)).not.toContain("ambient");
    expect(other.seen).toEqual([]);
  });
});

describe("a failure", () => {
  test.each([
    [{ status: 401, message: "invalid x-api-key" }, "setup", "rejected the API key"],
    [{ status: 400, message: "Your credit balance is too low to access the Anthropic API." }, "setup", "no balance"],
    [{ status: 400, message: "You have reached your specified API usage limits." }, "setup", "spend limit"],
    [{ status: 429, message: "You have reached your API usage limits: monthly threshold" }, "setup", "spend limit"],
    [{ status: 404, message: "model: claude-opus-5-5" }, "setup", "does not serve the model"],
    [{ status: 400, message: "prompt is too long: 210000 tokens > 200000 maximum" }, "overflow", "too large"],
    [{ status: 400, message: "input length and `max_tokens` exceed context limit" }, "overflow", "too large"],
    [{ status: 529, message: "Overloaded" }, "transient", "Overloaded"],
    [{ ...reads, streamError: 529, message: "Overloaded" }, "transient", "answered: Overloaded"],
    [{ ...reads, cut: true }, "transient", "ended before it was complete"],
    [{ finishReason: "content_filter" }, "rejected", "content filter"],
  ])("%j is of the kind %s", async (reply, kind, words) => {
    const { complete, received } = await start(reply);
    await expect(complete(opening())).rejects.toMatchObject({ kind, message: expect.stringContaining(words) });
    expect(received).toHaveLength(1);
  });

  test("from a rate limit has its delay", async () => {
    const { complete } = await start({ status: 429, message: "Slow down.", headers: { "retry-after": "7" } });
    await expect(complete(opening())).rejects.toMatchObject({ kind: "transient", retryAfterMs: 7000 });
  });

  test("to connect is told from other errors", async () => {
    const { APIConnectionError, APIConnectionTimeoutError } = await import("@anthropic-ai/sdk");
    expect(
      [new APIConnectionError({}), new APIConnectionTimeoutError()].map(anthropicFormat.inspectError),
    ).toMatchObject([
      { isConnectionError: true, isTimeout: false },
      { isConnectionError: true, isTimeout: true },
    ]);
  });
});

describe("the stand-in", () => {
  const hi = { role: "user", content: "Hi" };
  const use = { role: "assistant", content: [{ type: "tool_use", id: "a", name: "read", input: {} }] };
  test.each([
    [{ max_tokens: undefined }, "max_tokens: Field required"],
    [{ thinking: { type: "enabled", budget_tokens: 2000 } }, "not supported for this model"],
    [{ tool_choice: { type: "any" } }, '"any" are not supported'],
    [{ messages: [{ role: "user", content: " " }] }, "must be non-empty"],
    [{ messages: [hi, use, hi] }, "without `tool_result`"],
  ])("refuses %j", async (fields, words) => {
    const { url, faults } = await start();
    const body = JSON.stringify({ model: CURRENT, max_tokens: 4000, messages: [hi], ...fields });
    const headers = { "x-api-key": "sk-test", "anthropic-version": "2023-06-01" };
    expect(await fetch(`${url}/v1/messages`, { method: "POST", headers, body })).toMatchObject({ status: 400 });
    expect(faults.splice(0)).toEqual([expect.stringContaining(words)]);
  });
});
