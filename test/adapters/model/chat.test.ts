import { setTimeout } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createEndpointModel } from "../../../src/config/model";
import { Settings } from "../../../src/config/settings";
import { never } from "../../support/device";
import { delta, refuse, serve, stream } from "../../support/endpoint";

const request = {
  role: "worker",
  messages: [{ role: "user", text: "Hi" }],
  tools: [{ name: "read", description: "", parameters: {} }],
};
const hello = [delta({ content: "Hello" }, "stop")];

async function modelOn(handle, { settings, apiKey } = {}) {
  const { url, close } = await serve(handle);
  return { close, ...createEndpointModel(Settings.parse({ "superagent.model.baseUrl": url, ...settings }), apiKey) };
}

const completionOf = async (chunks) =>
  (await modelOn((_body, response) => stream(response, chunks))).complete(request, never);
const part = (index, id, name, text) => delta({ tool_calls: [{ index, id, function: { name, arguments: text } }] });
const _ = undefined;

describe("a streamed reply", () => {
  test.each([
    [
      "as OpenAI sends them",
      [part(0, "a", "read", ""), part(0, _, _, '{"n":1}'), part(1, "b", "edit", '{"n"'), part(1, _, _, ":2}")],
    ],
    ["with no index", [part(_, "a", "read", '{"n"'), part(_, _, _, ":1}"), part(_, "b", "edit", '{"n":2}')]],
    ["all with index 0", [part(0, "a", "read", '{"n":1}'), part(0, "b", "edit", '{"n"'), part(0, "", _, ":2}")]],
    ["with no id", [part(0, _, "read", '{"n":1}'), part(1, _, "edit", '{"n":2}')]],
    ["with neither", [part(_, _, "read", '{"n":1}'), part(_, _, "edit", '{"n"'), part(_, _, _, ":2}")]],
    ["with one id for all", [part(0, "a", "read", '{"n":1}'), part(1, "a", "edit", '{"n":2}')]],
    [
      "with id and name in every part",
      [
        part(0, "a", "read", '{"n"'),
        part(0, "a", "read", ":1}"),
        part(0, "a", "read", ""),
        part(1, "b", "edit", '{"n":2}'),
      ],
    ],
    [
      "interleaved",
      [part(0, "a", "read", '{"n"'), part(1, "b", "edit", '{"n"'), part(0, _, _, ":1}"), part(1, _, _, ":2}")],
    ],
  ])("gives separate, correct calls when they come %s", async (_name, parts) => {
    const { calls } = await completionOf([...parts, delta({}, "stop")]);
    expect(calls).toMatchObject([
      { name: "read", arguments: '{"n":1}' },
      { name: "edit", arguments: '{"n":2}' },
    ]);
    expect(new Set(calls.map(({ id }) => id).filter(Boolean)).size).toBe(2);
  });

  test("keeps all of its reasoning, and is priced from the usage that follows it", async () => {
    const usage = { prompt_tokens: 3_000_000, prompt_cache_hit_tokens: 2_000_000, completion_tokens: 1_000_000 };
    const thoughts = ["", "Let me ", "think."].map((text) => delta({ reasoning_content: text }));
    const { reasoning, spend } = await completionOf([...thoughts, ...hello, { choices: [], usage }]);
    expect(reasoning.text).toBe("Let me think.");
    expect(spend.costUsd).toBeCloseTo(1.32 + 2 * 0.044 + 3.96);
  });

  test.each([
    ["with no finish reason", [delta({ content: "Hel" })]],
    ["in an error event", [delta({ content: "Hel" }), { error: { message: "overloaded" } }]],
    ["for want of resources", [delta({}, "insufficient_system_resource")]],
  ])("that ends %s is worth another try", async (_name, chunks) => {
    await expect(completionOf(chunks)).rejects.toMatchObject({ kind: "transient" });
  });
});

describe("the idle timeout", () => {
  test("ends a call that goes silent after its headers", async () => {
    const model = await modelOn((_body, response) => response.writeHead(200).write(": wait\n\n"), {
      settings: { "superagent.model.idleTimeoutSeconds": 1 },
    });
    await expect(model.complete(request, never)).rejects.toThrow(/sent nothing for 1 s.*idleTimeoutSeconds/);
  });

  test("is held off by keep-alive comments", async () => {
    const model = await modelOn(
      async (_body, response) => {
        response.writeHead(200, { "content-type": "text/event-stream" });
        for (let beat = 0; beat < 80; beat++) await setTimeout(50, response.write(": keep-alive\n\n"));
        stream(response, hello);
      },
      { settings: { "superagent.model.idleTimeoutSeconds": 3 } },
    );
    expect((await model.complete(request, never)).text).toBe("Hello");
  });
});

describe("a request", () => {
  async function sent(options, changes) {
    let seen;
    const model = await modelOn(
      (body, response, headers) => ((seen = { body, headers }), stream(response, hello)),
      options,
    );
    await model.complete({ ...request, ...changes }, never);
    return seen;
  }

  test("turns DeepSeek's thinking off for the Router only, and sends other models none of DeepSeek's fields", async () => {
    expect((await sent({}, { role: "router" })).body).toMatchObject({
      model: "deepseek-flash",
      thinking: { type: "disabled" },
    });
    expect((await sent({}, { role: "worker" })).body).not.toHaveProperty("thinking");
    const earlier = {
      role: "assistant",
      model: "deepseek-flash",
      text: "",
      calls: [],
      reasoning: { field: "reasoning_content", text: "Hm" },
    };
    const { body } = await sent(
      { settings: { "superagent.model.router": "gpt-5-mini" } },
      { role: "router", messages: [earlier] },
    );
    expect(JSON.stringify(body)).not.toMatch(/thinking|reasoning|tool_choice/);
  });

  test("carries our key or none, and never what the environment holds for OpenAI", async () => {
    for (const name of ["OPENAI_API_KEY", "OPENAI_ORG_ID"]) vi.stubEnv(name, "planted");
    vi.stubEnv("OPENAI_CUSTOM_HEADERS", "x-token: planted");
    onTestFinished(() => vi.unstubAllEnvs());
    expect((await sent({ apiKey: "sk-ours" })).headers.authorization).toBe("Bearer sk-ours");
    expect(JSON.stringify((await sent({})).headers)).not.toMatch(/planted|authorization/);
  });
});

test.each([
  [401, "Your key sk-secret is invalid", "setup", /rejected the API key \(401 Your key \[key\] is invalid\)/],
  [403, "Your input was flagged by moderation", "rejected", /flagged/],
  [402, "Insufficient Balance", "setup", /no balance left/],
  [404, "model not found", "setup", /does not serve the model "deepseek-v4-pro"/],
  [400, "Model Not Exist", "setup", /does not serve the model/],
  [400, "This model's maximum context length is 8192 tokens", "overflow", /maximum context length/],
  [400, "Your input exceeds the context window of this model", "overflow", /too large/],
  [400, "the request exceeds the available context size, try increasing it", "overflow", /too large/],
  [400, "prompt is too long: 213462 tokens > 200000 maximum", "overflow", /too large/],
  [400, "invalid params, context window exceeds limit", "overflow", /too large/],
  [400, "The input token count (1196265) exceeds the maximum number of tokens allowed", "overflow", /too large/],
  [400, "Your request exceeded model token limit: 262144", "overflow", /too large/],
  [413, "Request Entity Too Large", "overflow", /too large/],
  [400, "messages[1] is malformed", "rejected", /malformed/],
  [429, "Slow down", "transient", /Slow down/],
  [503, "Overloaded", "transient", /Overloaded/],
])("HTTP %i (%s) is %s", async (status, text, kind, message) => {
  const model = await modelOn((_body, response) => refuse(response, status, text, { "retry-after": "7" }), {
    apiKey: "sk-secret",
  });
  const retryAfterMs = kind === "transient" ? 7000 : undefined;
  await expect(model.complete(request, never)).rejects.toMatchObject({
    kind,
    retryAfterMs,
    message: expect.stringMatching(message),
  });
});

test.each([
  [200, "setup", "serves a web page, not a model's API"],
  [404, "setup", "serves a web page, not a model's API"],
  [405, "setup", "serves a web page, not a model's API"],
  [401, "setup", "needs an API key (401 with a web page)"],
  [502, "transient", "502 with a web page"],
])("a web page with the status %i is %s, and its HTML is not shown", async (status, kind, words) => {
  const model = await modelOn((_body, response) =>
    response.writeHead(status, { "content-type": "text/html; charset=utf-8" }).end("<!doctype html><h1>Welcome</h1>"),
  );
  const error = await model.complete(request, never).catch((reason) => reason);
  expect([error.kind, error.message]).toEqual([kind, expect.stringContaining(words)]);
  expect(error.message).not.toContain("Welcome");
});

test("a stream that is labelled as HTML is still read", async () => {
  const model = await modelOn((_body, response) =>
    stream(response.writeHead(200, { "content-type": "text/html" }), hello),
  );
  expect((await model.complete(request, never)).text).toBe("Hello");
});

test("a server that is not running is named", async () => {
  const model = await modelOn(() => {});
  model.close();
  await expect(model.complete(request, never)).rejects.toMatchObject({
    kind: "unreachable",
    message: expect.stringContaining("Nothing answers at http://127.0.0.1"),
  });
});
