import { Agent } from "undici";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { chatFormat } from "../../../src/adapters/model/chat/format";
import { createWireModel } from "../../../src/adapters/model/endpoint-model";
import { never } from "../../support/device";
import { call, calls, delta, gate, refuse, serve, stream } from "../../support/endpoint";
import { startChat } from "../../support/models/chat";

const [DEEPSEEK, CLAUDE, GEMINI] = ["deepseek-v4-pro", "anthropic/claude-opus-5", "gemini-3-flash"];
const tools = ["read", "finish"].map((name) => ({ name, description: "", parameters: {} }));
const opening = [
  { role: "system", text: "Work well. ".repeat(500) },
  { role: "user", text: "Read it all" },
];
const hello = [delta({ content: "Hello" }, "stop")];
const readTwice = () => ({ ...calls(["read", { path: "a" }], ["read", { path: "b" }]), reasoning: "Both, I think." });

function complete(baseUrl, model, messages = opening, apiKey = undefined) {
  const endpoint = { baseUrl, apiKey, models: { worker: model }, prices: {}, idleTimeoutMs: 600_000 };
  return createWireModel(endpoint, chatFormat).complete({ role: "worker", messages, tools }, never);
}

/** Calls the format alone, and delivers the request to `url` whatever address the call names. */
function send(url, changes) {
  const fetchWith = () => (_address, init) => fetch(url, init);
  const base = { role: "worker", model: CLAUDE, messages: opening, tools, baseUrl: url, fetchWith, signal: never };
  return chatFormat.send({ ...base, onOutput: () => undefined, ...changes });
}

async function takeSteps(url, model, count, history = opening) {
  const messages = [...history];
  for (let step = 0; step < count; step++) {
    const reply = await complete(url, model, messages);
    const results = reply.calls.map(({ id }) => ({ role: "tool", call: id, text: "A line. ".repeat(50) }));
    messages.push({ role: "assistant", ...reply }, ...results);
  }
  return messages;
}

const withReplay = (messages, change) =>
  messages.map((one) => (one.replay ? { ...one, replay: { ...one.replay, json: change(one.replay.json) } } : one));
const serveChunks = async (chunks) => (await serve((_body, response) => stream(response, chunks))).url;

describe("signatures", () => {
  test("Gemini gets its own back, on the call that had it", async () => {
    const { url, received } = await startChat({ worker: readTwice });
    await takeSteps(url, GEMINI, 2);
    const [first, second] = received[1].messages[2].tool_calls;
    expect(first.extra_content.google.thought_signature).toMatch(/=$/);
    expect(second).not.toHaveProperty("extra_content");
  });

  test("OpenRouter gets its reasoning back as whole blocks", async () => {
    const { url, received } = await startChat({ worker: readTwice });
    await takeSteps(url, CLAUDE, 2);
    expect(received[1].messages[2].reasoning_details).toMatchObject([
      { type: "reasoning.text", text: "Both, I think.", signature: expect.any(String) },
    ]);
  });

  test("encrypted blocks are kept apart, and thinking that lacks its signature is left out", async () => {
    const encrypted = ["a", "b"].map((id) => ({ type: "reasoning.encrypted", id, data: id, index: 0 }));
    const unsigned = { type: "reasoning.text", format: "google-gemini-v1", text: "Hm", index: 0 };
    const url = await serveChunks([delta({ reasoning_details: [unsigned, ...encrypted] }), ...hello]);
    expect(JSON.parse((await send(url)).replay)).toEqual({ reasoningDetails: encrypted });
  });

  test("a history goes from one provider to the next, and survives erasure", async () => {
    const { url, received } = await startChat({ worker: readTwice });
    let messages = opening;
    for (const model of [DEEPSEEK, GEMINI, CLAUDE, DEEPSEEK]) {
      messages = await takeSteps(url, model, 2, messages);
      await complete(
        url,
        model,
        withReplay(messages, () => "[erased]"),
      );
    }
    expect(JSON.stringify(received.at(-2))).not.toMatch(/extra_content|reasoning_details|cache_control/);
  });

  test.each([
    [GEMINI, "Corrupted thought signature."],
    [CLAUDE, "Invalid `signature` in `thinking` block"],
  ])(
    "%s is asked once more without a signature that it refuses, and then only with later ones",
    async (model, fault) => {
      const { url, faults, received } = await startChat({ worker: readTwice });
      const messages = withReplay(await takeSteps(url, model, 1), (json) => json.replace('signature":"', "$&x"));
      await takeSteps(url, model, 2, messages);
      expect(faults.splice(0)).toEqual([fault]);
      expect(JSON.stringify(received.at(-1).messages.at(-3))).toMatch(/signature":"(?!skip)/);
    },
  );

  test("Gemini behind a gateway gets a placeholder once it has asked for a signature", async () => {
    const { url, faults } = await startChat({ worker: readTwice });
    const messages = await takeSteps(url, DEEPSEEK, 1);
    await takeSteps(new URL("/v1", url).href, GEMINI, 2, messages);
    expect(faults.splice(0)).toEqual([expect.stringContaining("missing a thought_signature")]);
  });
});

test.each([CLAUDE, GEMINI, "gpt-4.1"])("an unknown server of %s gets no provider's own field", async (model) => {
  const bodies = [];
  const tool_calls = [{ id: "a", function: { name: "read", arguments: "{}" } }];
  const { url } = await serve((body, response) => {
    bodies.push(body);
    stream(response, [delta({ tool_calls }, "tool_calls")]);
  });
  await takeSteps(url, model, 2);
  expect(bodies[1].messages.slice(1)).toEqual([
    { role: "user", content: "Read it all" },
    { role: "assistant", content: "", tool_calls: [{ ...tool_calls[0], type: "function" }] },
    { role: "tool", tool_call_id: "a", content: expect.any(String) },
  ]);
});

describe("the prompt cache", () => {
  test.each([DEEPSEEK, CLAUDE, GEMINI])("gives %s nine tenths of the input of fifty steps", async (model) => {
    const { url } = await startChat({ worker: readTwice });
    const spends = (await takeSteps(url, model, 50)).flatMap(({ spend }) => spend ?? []);
    const sum = (field) => spends.reduce((total, spend) => total + spend[field], 0);
    expect(sum("cachedTokens") / sum("inputTokens")).toBeGreaterThan(0.9);
  });

  test("of Claude is found again after many parallel calls", async () => {
    const { url } = await startChat({ worker: () => calls(...Array(15).fill(["read", {}])) });
    const [, second, third] = (await takeSteps(url, CLAUDE, 3)).flatMap(({ spend }) => spend ?? []);
    expect(third.cachedTokens).toBe(second.inputTokens);
  });

  test("is written from the first request at OpenRouter's own address, but not for the Router's messages", async () => {
    const { url, received } = await startChat({ worker: () => call("read") });
    const baseUrl = "https://openrouter.ai/api/v1";
    const { usage } = await send(url, { baseUrl });
    expect(usage.cacheWriteTokens).toBe(usage.inputTokens);
    await send(url, { baseUrl, role: "router" });
    expect(received[1].messages.map(({ content }) => Array.isArray(content))).toEqual([true, false]);
  });
});

test.each([
  ["a cost", { cost: 0.5, cost_details: { upstream_inference_cost: 0.5 } }, { costUsd: 0.5 }],
  [
    "a fee and a provider's cost",
    { cost: 1, is_byok: true, cost_details: { upstream_inference_cost: 20 } },
    { costUsd: 21 },
  ],
  ["only a fee", { cost: 0, is_byok: true }, { costUsd: undefined }],
  ["a cost that is no number", { prompt_tokens: 9, cost: { total_cost: 1 } }, { inputTokens: 9, costUsd: undefined }],
  ["thinking only in the total", { prompt_tokens: 10, completion_tokens: 5, total_tokens: 115 }, { outputTokens: 105 }],
])("usage with %s is read", async (_name, usage, expected) => {
  expect((await send(await serveChunks([...hello, { choices: [], usage }]))).usage).toMatchObject(expected);
});

test("content sent as parts is read, and its thinking is not sent back in an unknown field", async () => {
  const bodies = [];
  const thinking = { type: "thinking", thinking: [{ type: "text", text: "Hm" }] };
  const { url } = await serve((body, response) => {
    bodies.push(body);
    stream(response, [delta({ content: [thinking, { type: "text", text: "Oh. " }] }), ...hello]);
  });
  const messages = await takeSteps(url, "magistral-medium", 2);
  expect(messages[2]).toMatchObject({ text: "Oh. Hello", reasoning: { text: "Hm" } });
  expect(bodies[1].messages[2]).toEqual({ role: "assistant", content: "Oh. Hello" });
});

describe("an error", () => {
  test.each([DEEPSEEK, CLAUDE, GEMINI])("of %s is read in that service's own shape", async (model) => {
    const { url } = await startChat({ key: "right", worker: () => ({ status: 400, message: "prompt is too long" }) });
    await expect(complete(url, model, opening, "wrong")).rejects.toThrow("rejected the API key");
    await expect(complete(url, model, opening, "right")).rejects.toMatchObject({ kind: "overflow" });
  });

  test("that is the whole body is read", async () => {
    const { url } = await serve((_body, response) => response.writeHead(400).end('{"message":"Invalid model: x"}'));
    await expect(complete(url, "x")).rejects.toThrow("does not serve the model");
  });

  test.each([
    [
      400,
      "Function tools with reasoning_effort are not supported for gpt-5.6-terra in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
      "setup",
      /superagent\.model\.api.*"responses"/,
    ],
    [
      404,
      "This model is only supported in v1/responses and not in v1/chat/completions.",
      "setup",
      /superagent\.model\.api/,
    ],
    [400, "Your credit balance is too low to access the Anthropic API.", "setup", /no balance left/],
    [400, "Range of input length should be [1, 129024]", "overflow", /too large/],
    [400, "The input (9 tokens) is longer than the model's context length (8 tokens).", "overflow", /too large/],
    [400, "Prompt exceeds max length", "overflow", /too large/],
    [400, "Input length 9 exceeds the maximum allowed input length of 8 tokens.", "overflow", /too large/],
    [400, "Context Window exceeded for given call", "overflow", /too large/],
  ])("%i (%s) is %s", async (status, text, kind, message) => {
    const { url } = await serve((_body, response) => refuse(response, status, text));
    await expect(complete(url, "x")).rejects.toMatchObject({ kind, message: expect.stringMatching(message) });
  });
});

test.each([DEEPSEEK, CLAUDE, GEMINI])("the stand-in for %s refuses a call that has no result", async (model) => {
  const { url, faults } = await startChat({ worker: readTwice });
  const messages = (await takeSteps(url, model, 1)).slice(0, -1);
  await expect(complete(url, model, messages)).rejects.toMatchObject({ kind: "rejected" });
  expect(faults.splice(0)).toHaveLength(1);
});

test.each(["headers", "body"])(
  "a call outlasts undici's own wait for the %s, on the host's dispatcher",
  async (part) => {
    // Like VS Code, this `fetch` puts its own dispatcher in the place of any other.
    const dispatcher = new Agent({ [`${part}Timeout`]: 500 });
    const nodeFetch = fetch;
    vi.stubGlobal("fetch", (url, init) => nodeFetch(url, { ...init, dispatcher }));
    onTestFinished(() => (vi.unstubAllGlobals(), dispatcher.destroy()));
    const [arrived, released] = [gate(), gate()];
    const { url } = await serve(async (body, response) => {
      if (part === "body") response.writeHead(200).write(": wait\n\n");
      if (!body.model) return;
      arrived.open();
      await released.passed;
      stream(response, hello);
    });
    const reply = complete(url, "slow").catch((error) => error);
    await arrived.passed;
    const laterRequest = fetch(url, { method: "POST", body: "{}" }).then((response) => response.text());
    await expect(laterRequest).rejects.toMatchObject({ cause: { code: `UND_ERR_${part.toUpperCase()}_TIMEOUT` } });
    released.open();
    expect(await reply).toMatchObject({ text: "Hello" });
  },
);
