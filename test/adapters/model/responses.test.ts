import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { createWireModel } from "../../../src/adapters/model/endpoint-model";
import { responsesFormat } from "../../../src/adapters/model/responses/format";
import { acceptAll, call, calls, serve } from "../../support/endpoint";
import { sendEvents, startResponses } from "../../support/models/responses";

const never = new AbortController().signal;
const tool = (name, parameters = { type: "object", properties: { path: { type: "string" } } }) => ({
  name,
  description: "",
  parameters,
});
const user = (text) => ({ role: "user", text });
const opening = [{ role: "system", text: "Work." }, user("Read a and b.")];
const readBoth = () => ({
  text: "Reading.",
  reasoning: "Two files.",
  ...calls(["read", { path: "a" }], ["read", { path: "b" }]),
});
const turn = (reply, text = "Contents.") => [
  { role: "assistant", ...reply },
  ...reply.calls.map(({ id }) => ({ role: "tool", call: id, text })),
];

/** The model's name is unique, because refused parameters are remembered and a port can be used twice. */
function modelAt(baseUrl, { name = "gpt-5.6", apiKey } = {}) {
  const unique = `${name}-${randomUUID()}`;
  const endpoint = { baseUrl, apiKey, models: { router: unique, worker: unique }, prices: {}, idleTimeoutMs: 60_000 };
  const model = createWireModel(endpoint, responsesFormat);
  return (messages = opening, request = {}) =>
    model.complete({ role: "worker", messages, tools: [tool("read"), tool("finish")], ...request }, never);
}

async function start(script = {}, options = {}) {
  const server = await startResponses({ worker: readBoth, ...script });
  return { ...server, ask: modelAt(server.url, options) };
}

async function askStream(events, headers) {
  const { url } = await serve((_body, response) => sendEvents(response, events, headers));
  return modelAt(url)();
}

describe("a session", () => {
  test("is not stored, and gets its reasoning and phase back with the text and calls that Superagent kept", async () => {
    const { ask, received } = await start();
    const reply = await ask();
    expect(reply).toMatchObject({
      text: "Reading.",
      reasoning: { text: "Two files." },
      calls: [{ arguments: '{"path":"a"}' }, { arguments: '{"path":"b"}' }],
      cutOff: false,
    });
    expect(reply.replay.json).not.toMatch(/Reading|Two files|path/);
    await ask([...opening, ...turn({ ...reply, calls: [{ ...reply.calls[0], arguments: "{}" }] })]);
    expect(received[1]).toMatchObject({ store: false, include: ["reasoning.encrypted_content"] });
    expect(received[1].input.slice(2)).toMatchObject([
      { type: "reasoning", encrypted_content: expect.stringMatching(/^gAAAAA/) },
      { role: "assistant", content: "Reading.", phase: "commentary" },
      { type: "function_call", arguments: "{}" },
      { type: "function_call_output", output: "Contents." },
    ]);
  });

  test("does not send refused reasoning again, and other sessions keep theirs", async () => {
    const { ask, received, faults } = await start();
    const reply = await ask();
    const replay = { ...reply.replay, json: reply.replay.json.replace("gAAAAA", "gBBBBB") };
    const history = [...opening, ...turn({ ...reply, replay })];
    await ask([...history, ...turn(await ask(history))]);
    await ask([...opening, ...turn(reply)]);
    expect(faults.splice(0)).toEqual([expect.stringContaining("could not be verified")]);
    expect(received.map(({ input }) => input.filter(({ type }) => type === "reasoning").length)).toEqual([
      0, 1, 0, 1, 1,
    ]);
  });

  test("may have foreign calls, an erased replay, an empty reply and a late system message, and no tools", async () => {
    const { ask, received } = await start();
    const reply = await ask();
    const foreign = [1, 2].map((n) => ({ id: `${"x".repeat(70)}${n}`, name: "files.read", arguments: "{}" }));
    const history = [
      ...turn({ model: "other", text: "", calls: foreign }, ""),
      user(""),
      ...turn({ ...reply, replay: { ...reply.replay, json: "[erased]" } }),
      ...turn({ ...reply, text: "", calls: [] }),
      { role: "system", text: "Be brief." },
      user("Summarise."),
    ];
    expect(await ask([...opening, ...history], { tools: [] })).toMatchObject({ text: "I can be reached." });
    expect(received).toHaveLength(2);
  });

  test.each(["gpt-5.6", "gpt-5.2"])(
    "of fifty steps on %s reads nine tenths of its input from the cache",
    async (name) => {
      const { ask, received } = await start({ worker: () => call("read", { path: "a" }) }, { name });
      const messages = [...opening];
      let [input, cached] = [0, 0];
      for (let step = 0; step < 50; step++) {
        const reply = await ask(messages);
        messages.push(...turn(reply, "line\n".repeat(200)));
        input += reply.spend.inputTokens;
        cached += reply.spend.cachedTokens;
      }
      expect(cached / input).toBeGreaterThan(0.9);
      await ask([opening[0], user("Another ticket.")]);
      expect(new Set(received.map(({ prompt_cache_key }) => prompt_cache_key)).size).toBe(2);
    },
  );
});

describe("a request", () => {
  test("learns once that a model does not reason", async () => {
    const { ask, received } = await start({}, { name: "gpt-4.1" });
    const [reply] = await Promise.all([ask(), ask()]);
    expect(reply.replay).toBeUndefined();
    received.length = 0;
    await ask([...opening, ...turn(reply)]);
    expect(received).toHaveLength(1);
  });

  test("gives up only the summary for an organisation that is not verified", async () => {
    const { ask, received } = await start({ isVerified: false });
    expect((await ask()).replay).toBeDefined();
    expect(received.map(({ reasoning }) => reasoning)).toEqual([
      { effort: "medium", summary: "auto" },
      { effort: "medium" },
    ]);
  });

  test("makes the Router call a tool with little thought", async () => {
    const { ask, received } = await start({ router: acceptAll });
    await ask([opening[0], user('{"triggers":[]}')], { role: "router", tools: [tool("decide")] });
    expect([received[0].tool_choice, received[0].reasoning]).toEqual(["required", { effort: "low" }]);
  });

  test("carries pictures, and works at Azure's path", async () => {
    const { url, requests } = await startResponses({ worker: readBoth, key: "azure-key" });
    const ask = modelAt(url.replace("/v1", "/openai/v1/"), { apiKey: "azure-key" });
    await ask([{ ...user("Look."), pictures: [{ type: "image/png", base64: "AAAA" }] }]);
    expect(requests.worker[0].messages[0].content).toEqual([
      { type: "text", text: "Look." },
      { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } },
    ]);
  });

  test("rewrites the schemas of MCP servers that the API would refuse", async () => {
    const { ask, received } = await start();
    const either = {
      anyOf: [{ properties: { id: { type: "string" } } }, { properties: { tags: { type: ["array", "null"] } } }],
    };
    await ask(opening, { tools: [tool("me", { type: "object" }), tool("find", either)] });
    expect(received[0].tools.map(({ parameters }) => parameters)).toEqual([
      { type: "object", properties: {} },
      { type: "object", properties: { id: { type: "string" }, tags: { type: ["array", "null"], items: {} } } },
    ]);
  });
});

describe("a reply", () => {
  test("that meets the output limit is cut off, and reports its tokens", async () => {
    const { ask } = await start({
      worker: () => ({ text: "Half", finishReason: "length", tokens: { input: 7, output: 3 } }),
    });
    expect(await ask()).toMatchObject({ text: "Half", cutOff: true, spend: { inputTokens: 7, outputTokens: 3 } });
  });

  test("is read from its items if the last event has none, with open reasoning and a refusal", async () => {
    const items = [
      { type: "reasoning", id: "rs_1", summary: [], content: [{ text: "Hm." }], encrypted_content: "" },
      { type: "message", content: [{ type: "refusal", refusal: "I cannot." }] },
    ];
    const done = items.map((item) => ({ type: "response.output_item.done", item }));
    const reply = await askStream([...done, { type: "response.completed", response: { output: [] } }]);
    expect(reply).toMatchObject({ text: "I cannot.", reasoning: { text: "Hm." }, replay: undefined });
  });

  test.each([
    ["a cut stream", { ...readBoth(), cut: true }, "transient", "before it was complete"],
    ["a wrong key", { status: 401, message: "Incorrect API key provided." }, "setup", "API key"],
    ["no balance", { status: 402, message: "You exceeded your current quota." }, "setup", "no balance"],
    ["an unknown model", { status: 404, message: "The model does not exist." }, "setup", "does not serve"],
    ["an overload", { status: 503, message: "Overloaded." }, "transient", "Overloaded"],
  ])("fails for %s", async (_name, reply, kind, words) => {
    const { ask } = await start({ worker: () => reply });
    await expect(ask()).rejects.toMatchObject({ kind, message: expect.stringContaining(words) });
  });

  const failed = (code, message = "No.") => ({ type: "response.failed", response: { error: { code, message } } });
  test.each([
    [
      "an overflow",
      { type: "error", error: { code: "context_length_exceeded", message: "No." } },
      { kind: "overflow" },
    ],
    ["no balance", { type: "error", code: "insufficient_quota", message: "No." }, { kind: "setup" }],
    ["no credit", failed("credit_balance_exhausted"), { kind: "setup" }],
    ["a spending limit", failed("project_spend_limit_exceeded"), { kind: "setup" }],
    ["a model that is not allowed", failed("model_not_found"), { kind: "setup" }],
    [
      "a rate limit",
      failed("rate_limit_exceeded", "Please try again in 1.5s."),
      { kind: "transient", retryAfterMs: 1500 },
    ],
    ["a server's fault", failed("server_error"), { kind: "transient" }],
    ["a flagged prompt", failed("invalid_prompt"), { kind: "rejected" }],
    ["a refusal that outlasts the replay", failed("invalid_encrypted_content"), { kind: "rejected" }],
    [
      "a filter",
      { type: "response.incomplete", response: { incomplete_details: { reason: "content_filter" } } },
      { kind: "rejected" },
    ],
  ])("fails in mid-stream for %s", async (_name, event, expected) => {
    await expect(askStream([event])).rejects.toMatchObject(expected);
  });

  test("fails with the reason that Azure sends after the failure", async () => {
    const error = { type: "too_many_requests", code: "rate_limit_exceeded", message: "Over the rate limit." };
    const events = [
      { type: "response.failed", response: { error: null } },
      { type: "error", error },
    ];
    await expect(askStream(events, { "retry-after": "9" })).rejects.toMatchObject({
      kind: "transient",
      retryAfterMs: 9000,
    });
  });
});

describe("the stand-in", () => {
  const functionCall = { type: "function_call", call_id: "a", name: "read", arguments: "{}" };
  test.each([
    ["No tool output found", { input: [functionCall] }],
    ["No tool call found", { input: [{ type: "function_call_output", call_id: "a", output: "" }] }],
    ["string too long", { input: [{ ...functionCall, call_id: "a".repeat(65) }] }],
    ["does not match pattern", { input: [{ ...functionCall, name: "a.b" }] }],
    ["not persisted", { input: [{ type: "reasoning", id: "rs_1", summary: [] }] }],
    ["missing properties", { tools: [tool("me", { type: "object" })] }],
    ["every key in properties", { tools: [tool("read")] }],
  ])("refuses with: %s", async (words, fields) => {
    const { url, faults } = await startResponses();
    const body = JSON.stringify({ model: "gpt-5.6", input: [], ...fields });
    const response = await fetch(`${url}/responses`, { method: "POST", body });
    expect((await response.json()).error.message).toContain(words);
    expect(faults.splice(0)).toHaveLength(1);
  });
});
