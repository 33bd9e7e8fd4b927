import { text as readBody } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { ModelProxy } from "../../../src/adapters/agents/proxy/model-proxy";
import { AGENT_FORMATS, toEventStream } from "../../support/agent-model";
import { gate, refuse, serveWeb } from "../../support/endpoint";

const REAL_KEY = "sk-real-0123456789";
const PATHS = {
  anthropic: "/v1/messages",
  responses: "/v1/responses",
  chat: "/v1/chat/completions",
  gemini: "/v1beta/models/big:streamGenerateContent?alt=sse",
};
const SPEND = { calls: 1, inputTokens: 1000, cachedTokens: 200, outputTokens: 50, costUsd: 0.00132 };

const toStream = (api, text = "Hello") => toEventStream(AGENT_FORMATS[api].events({ text }, 1, 50));
const openStream = (response) => response.writeHead(200, { "content-type": "text/event-stream" });

async function startProxy(api, reply, { maxCalls = Infinity, record } = {}) {
  const [received, billed, failures, hangUps] = [[], [], [], []];
  const provider = await serveWeb(async (request, response) => {
    received.push({ url: request.url, headers: request.headers, body: JSON.parse(await readBody(request)) });
    await reply(response);
  });
  const access = {
    ...{ api, model: "big", apiKey: REAL_KEY, idleTimeoutMs: 60_000 },
    baseUrl: provider.url + (api === "gemini" ? "" : "/v1"),
    prices: { big: { input: 1, cachedInput: 0.1, output: 10 } },
  };
  const meter = {
    mayCall: async () => billed.length < maxCalls,
    record: record ?? (async (call) => billed.push(call)),
  };
  const proxy = new ModelProxy(access, { key: "made-up", meter, fail: (reason) => failures.push(reason) });
  onTestFinished(() => proxy.close());
  const { url, seen } = await serveWeb((request, response) => {
    proxy.handle(request, response);
    response.once("close", () => hangUps.push(request.url));
  });
  const post = (fields = {}, { path = PATHS[api], headers, ...options } = {}) =>
    fetch(url + path, {
      method: "POST",
      headers: { authorization: "Bearer made-up", ...headers },
      body: JSON.stringify({ model: "big", stream: true, ...fields }),
      ...options,
    });
  return { proxy, post, received, billed, failures, seen, hangUps };
}

test.each(Object.keys(PATHS))("%s: a call gets the real key, and its reply is metered and has no key", async (api) => {
  const { post, received, billed } = await startProxy(api, (response) =>
    openStream(response).end(toStream(api, `你好\u2028${REAL_KEY}`)),
  );
  const reply = await post({}, { headers: { "anthropic-beta": "new", "openai-project": "other", cookie: "a=b" } });
  expect(await reply.text()).toBe(toStream(api, "你好\u2028[secret]"));
  expect(billed).toEqual([{ model: "big", spend: SPEND }]);
  const [{ url, headers, body }] = received;
  expect([url, headers["anthropic-beta"]]).toEqual([PATHS[api], "new"]);
  expect(headers["x-api-key"] ?? headers["x-goog-api-key"] ?? headers.authorization).toContain(REAL_KEY);
  expect(JSON.stringify(headers)).not.toMatch(/made-up|other|a=b/);
  expect(body.stream_options).toEqual(api === "chat" ? { include_usage: true } : undefined);
});

test("a reply that is not streamed is metered, and counting tokens is free", async () => {
  const usage = { input_tokens: 800, cache_read_input_tokens: 200, output_tokens: 50 };
  const { post, billed } = await startProxy("anthropic", (response) =>
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ usage }, null, 2)),
  );
  for (const [model, path] of [["big"], ["big", "/v1/messages/count_tokens?beta=true"], ["constructor"]])
    expect(await (await post({ model }, { path })).json()).toEqual({ usage });
  expect(billed.map(({ spend }) => spend)).toEqual([SPEND, { ...SPEND, costUsd: 0 }]);
});

test.each(["provider", "agent", "runtime"])("a reply that the %s breaks off is metered by estimate", async (who) => {
  let upstream;
  const start = AGENT_FORMATS.responses.events({ text: "x".repeat(3000) }, 1, 50).slice(0, 3);
  const { proxy, post, billed } = await startProxy("responses", (response) =>
    openStream((upstream = response)).write(toEventStream(start)),
  );
  const reader = (await post({ input: "y".repeat(30_000) })).body.getReader();
  for (let text = ""; !text.endsWith('x"}\n\n');) text += Buffer.from((await reader.read()).value);
  await { provider: () => upstream.destroy(), agent: () => reader.cancel(), runtime: () => proxy.close() }[who]();
  if (who !== "agent") await expect(reader.read()).rejects.toThrow("terminated");
  await expect.poll(() => [billed.length, upstream.destroyed]).toEqual([1, true]);
  const about = (tokens) => expect.closeTo(tokens, -2);
  expect(billed[0].spend).toMatchObject({
    ...{ inputTokens: about(10_000), outputTokens: about(1000) },
    estimatedUsd: expect.closeTo(0.02, 3),
  });
});

test("a reply that is not streamed is metered in full, though its caller has left", async () => {
  const { open, passed } = gate();
  const usage = { input_tokens: 800, cache_read_input_tokens: 200, output_tokens: 50 };
  const { post, received, billed, hangUps } = await startProxy("anthropic", (response) =>
    passed.then(() => response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ usage }))),
  );
  const leaving = new AbortController();
  const reply = post({ stream: false }, { signal: leaving.signal });
  await expect.poll(() => received).toHaveLength(1);
  leaving.abort();
  await expect(reply).rejects.toThrow("aborted");
  await expect.poll(() => hangUps).toHaveLength(1);
  open();
  await expect.poll(() => billed).toHaveLength(1);
  expect(billed[0].spend).toEqual(SPEND);
});

test("parallel calls overrun a budget by three at most", async () => {
  const { open, passed } = gate();
  const { post, received, seen } = await startProxy(
    "chat",
    (response) => passed.then(() => openStream(response).end(toStream("chat"))),
    { maxCalls: 1 },
  );
  const replies = Promise.all(Array.from({ length: 20 }, () => post()));
  await expect.poll(() => [seen.length, received.length]).toEqual([20, 4]);
  open();
  expect((await replies).map(({ status }) => status).sort()).toEqual([...Array(4).fill(200), ...Array(16).fill(402)]);
  expect(received).toHaveLength(4);
});

const LINK = "https://example.com/a.png";
const inMessage = (part) => ({ messages: [{ role: "user", content: [part] }] });

test.each([
  ["chat", {}, { headers: { authorization: "Bearer wrong" } }, 401, "Use the key"],
  ["chat", {}, { path: "/v1/files" }, 404, "only calls of a model"],
  ["chat", {}, { path: "/v1/responses" }, 404, "only calls of a model"],
  ["chat", {}, { method: "DELETE" }, 404, "only calls of a model"],
  ["chat", {}, { body: "{" }, 400, "a JSON object"],
  ["chat", {}, { body: Buffer.alloc(50_000_001) }, 413, "50 MB at most"],
  ["chat", { model: "a/b:online" }, {}, 400, "a/b:online"],
  ["chat", { web_search_options: {} }, {}, 400, "field web_search_options"],
  ["chat", inMessage({ type: "image_url", image_url: { url: LINK } }), {}, 400, "by its address"],
  ["anthropic", { tools: [{ name: "a" }, { type: "web_fetch_20250910" }] }, {}, 400, "tool web_fetch_20250910"],
  ["anthropic", { mcp_servers: [{}] }, {}, 400, "field mcp_servers"],
  ["anthropic", inMessage({ type: "document", source: { type: "url", url: LINK } }), {}, 400, "by its address"],
  ["responses", { input: [{ type: "additional_tools", tools: [{ type: "mcp" }] }] }, {}, 400, "tool mcp"],
  ["responses", { background: true }, {}, 400, "field background"],
  ["responses", { input: [{ content: [{ type: "input_file", file_url: LINK }] }] }, {}, 400, "by its address"],
  ["gemini", { tools: [{ functionDeclarations: [], urlContext: {} }] }, {}, 400, "tool urlContext"],
  ["gemini", { contents: [{ parts: [{ fileData: { fileUri: LINK } }] }] }, {}, 400, "by its address"],
])("%s: request %# is refused, and never reaches the provider", async (api, fields, options, status, words) => {
  const { post, received, failures } = await startProxy(api, (response) => response.end());
  const reply = await post(fields, options);
  expect([reply.status, (await reply.json()).error.message]).toEqual([status, expect.stringContaining(words)]);
  expect([received, failures]).toEqual([[], []]);
});

test("a picture's data passes, and so does an address in a tool's arguments", async () => {
  const { post } = await startProxy("anthropic", (response) => response.end());
  const picture = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
  for (const part of [picture, { type: "tool_use", input: { url: LINK, image_url: LINK } }])
    expect((await post(inMessage(part))).status).toBe(200);
});

test.each([
  [401, "big", 401, /rejected the API key/],
  [402, "small", 402, /no balance left/],
  [404, "big", 404, /does not serve the model "big"/],
  [404, "small", 404, undefined],
  [429, "big", 429, undefined],
  [307, "big", 502, /redirects to another address/],
])(
  "a %i for the %s model costs nothing, and fails the ticket only if a person must act",
  async (status, model, ...rest) => {
    const [relayedStatus, failure] = rest;
    const elsewhere = await serveWeb((_request, response) => response.end());
    const { post, billed, failures } = await startProxy("chat", (response) =>
      refuse(response, status, `No, ${REAL_KEY}`, { location: elsewhere.url, "retry-after": "7" }),
    );
    const reply = await post({ model });
    expect([reply.status, billed, elsewhere.seen]).toEqual([relayedStatus, [], []]);
    expect((await reply.text()) + failures.join()).not.toContain(REAL_KEY);
    expect(failures).toEqual(failure ? [expect.stringMatching(failure)] : []);
    if (status === 429) expect(reply.headers.get("retry-after")).toBe("7");
  },
);

test("no call follows one whose cost could not be recorded", async () => {
  const { post, received, failures } = await startProxy("chat", (response) => openStream(response).end(), {
    record: () => Promise.reject(new Error("The disk is full.")),
  });
  await (await post()).text();
  await expect(post()).rejects.toThrow("fetch failed");
  expect([received.length, failures]).toEqual([1, [expect.stringContaining("The disk is full.")]]);
});
