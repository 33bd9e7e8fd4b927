import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createWireModel } from "../../../src/adapters/model/endpoint-model";
import { geminiFormat } from "../../../src/adapters/model/gemini/format";
import { toAssistantMessage } from "../../../src/domain/sessions/tool-calls";
import { acceptAll, call, calls, gate, serve, serveWeb } from "../../support/endpoint";
import { candidate, refuseAsGemini, startGemini, streamAsGemini } from "../../support/models/gemini";

const MODEL = "gemini-3.8-flash";
const NO_SIGNATURE = "skip_thought_signature_validator";
const tool = (name, parameters = { type: "object" }) => ({ name, description: "", parameters });
const user = (text, pictures?) => ({ role: "user", text, pictures });
const start = [{ role: "system", text: "Work." }, user("Hi")];
const withResults = (completion, text = "ok") => [
  toAssistantMessage(completion),
  ...completion.calls.map(({ id }) => ({ role: "tool", call: id, text })),
];
const signaturesIn = ({ contents }) =>
  contents.filter(({ role }) => role === "model").map(({ parts }) => parts.map((part) => part.thoughtSignature));

function complete(baseUrl, { apiKey, signal = new AbortController().signal, ...request } = {}) {
  const endpoint = { baseUrl, apiKey, models: { router: MODEL, worker: MODEL }, prices: {}, idleTimeoutMs: 60_000 };
  const defaults = { role: "worker", messages: start, tools: [tool("read"), tool("finish")] };
  return createWireModel(endpoint, geminiFormat).complete({ ...defaults, ...request }, signal);
}

const completeWith = async (respond) => complete((await serve((_body, response) => respond(response))).url);
const completeFrom = (...chunks) => completeWith((response) => streamAsGemini(response, chunks));

describe("the address and the key", () => {
  test.each(["", "/", "/v1beta", "/v1beta/", "/v1beta/openai", "/v1beta/openai/"])(
    "an address that ends in '%s' works",
    async (path) => {
      const { url } = await startGemini({ key: "right", worker: () => ({ text: "Hello" }) });
      const completion = await complete(new URL(url).origin + path, { apiKey: "right", model: `models/${MODEL}` });
      expect(completion.text).toBe("Hello");
    },
  );

  test("a wrong key and a missing key are problems of set-up", async () => {
    const { url } = await startGemini({ key: "right" });
    const setup = (words) => ({ kind: "setup", message: expect.stringContaining(words) });
    await expect(complete(url, { apiKey: "wrong" })).rejects.toMatchObject(setup("rejected the API key (400 API key"));
    await expect(complete(url)).rejects.toMatchObject(setup("needs an API key"));
  });

  test("Google's environment variables are not used", async () => {
    const other = await serveWeb((_request, response) => response.end());
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("GEMINI_API_KEY", "right");
    vi.stubEnv("GOOGLE_GENAI_USE_VERTEXAI", "true");
    vi.stubEnv("GOOGLE_GEMINI_BASE_URL", other.url);
    // The client reads the environment when it is created, so this needs a module that has none yet.
    vi.resetModules();
    const { geminiFormat: fresh } = await import("../../../src/adapters/model/gemini/format");
    const { url, seen } = await serveWeb((_request, response) => streamAsGemini(response, [candidate([], "STOP")]));
    const endpoint = { baseUrl: url, models: { worker: MODEL }, prices: {}, idleTimeoutMs: 60_000 };
    const request = { role: "worker", messages: start, tools: [] };
    await createWireModel(endpoint, fresh).complete(request, new AbortController().signal);
    expect(seen[0].url).toBe(`/v1beta/models/${MODEL}:streamGenerateContent?alt=sse`);
    expect(seen[0].headers).not.toHaveProperty("x-goog-api-key");
  });

  test("the key does not follow a redirect", async () => {
    const other = await serveWeb((_request, response) => response.end());
    const { url } = await serveWeb((_request, response) => response.writeHead(307, { location: other.url }).end());
    await expect(complete(url, { apiKey: "secret" })).rejects.toMatchObject({ kind: "setup" });
    expect(other.seen).toEqual([]);
  });
});

describe("thought signatures", () => {
  const parallel = { reasoning: "Let me see.", text: "Reading.", ...calls(["read", { n: 1 }], ["read", { n: 2 }]) };
  const signed = expect.not.stringContaining(NO_SIGNATURE);

  test("go back on the part that had them, and the results of parallel calls are one turn", async () => {
    const { url, received } = await startGemini({ worker: ({ step }) => (step === 0 ? parallel : { text: "Done." }) });
    const first = await complete(url);
    expect(first).toMatchObject({ text: "Reading.", reasoning: { text: "Let me see." } });
    expect(first.calls.map((one) => one.arguments)).toEqual(['{"n":1}', '{"n":2}']);
    const messages = [...start, ...withResults(first)];
    const second = await complete(url, { messages });
    await complete(url, { messages: [...messages, ...withResults(second), user("More")] });
    const signatures = signaturesIn(received[2]);
    expect(signatures).toEqual([[undefined, expect.any(String), undefined], [expect.any(String)]]);
    expect(signatures[0][1]).toEqual(signed);
    expect(received[2].contents.map(({ parts }) => parts.length)).toEqual([1, 3, 2, 1, 1]);
  });

  test.each([
    ["another model made them", { model: "gemini-3.1-pro-preview" }, (replay) => replay],
    ["there are none", {}, () => undefined],
    ["they were erased", {}, (replay) => ({ ...replay, json: "[erased]" })],
  ])("give way to Google's dummy when %s", async (_name, request, change) => {
    const { url, received } = await startGemini({ worker: () => parallel });
    const first = await complete(url, request);
    await complete(url, { messages: [...start, ...withResults({ ...first, replay: change(first.replay) })] });
    expect(signaturesIn(received[1])).toEqual([[undefined, NO_SIGNATURE, undefined]]);
  });

  test("that Gemini refuses cost one more attempt, and are not sent again", async () => {
    const { url, received, faults } = await startGemini({ worker: () => call("read") });
    const first = await complete(url);
    const replay = { ...first.replay, json: JSON.stringify({ calls: [btoa("stale")] }) };
    const messages = [...start, ...withResults({ ...first, replay })];
    const second = await complete(url, { messages });
    await complete(url, { messages: [...messages, ...withResults(second)] });
    expect(faults.splice(0)).toEqual(["Corrupted thought signature."]);
    expect(signaturesIn(received[2])).toEqual([[NO_SIGNATURE]]);
    expect(signaturesIn(received[3])).toEqual([[NO_SIGNATURE], [signed]]);
  });
});

describe("a request", () => {
  test("can hold empty texts, a late system message, text after results, and no tools", async () => {
    const { url, received } = await startGemini();
    const foreign = { model: "other", text: "", calls: [{ id: "toolu_1|x", name: "read", arguments: "{}" }] };
    const messages = [
      ...[...start, user(""), ...withResults({ ...foreign, calls: [] }), { role: "system", text: "Note." }],
      ...[...withResults(foreign, ""), user("Stop.")],
    ];
    await complete(url, { messages, tools: [] });
    const [{ contents, systemInstruction, tools }] = received;
    expect(contents.map(({ role }) => role)).toEqual(["user", "model", "user", "model", "user", "user"]);
    expect(contents[2].parts).toEqual([{ text: "Note." }]);
    expect(systemInstruction.parts).toEqual([{ text: "Work." }]);
    expect(tools).toBeUndefined();
  });

  test("has its pictures, and a note in place of a GIF", async () => {
    const { url, requests } = await startGemini();
    const pictures = ["png", "gif"].map((kind) => ({ name: `a.${kind}`, type: `image/${kind}`, base64: "AAAA" }));
    await complete(url, { messages: [user("Look", pictures)] });
    expect(requests.worker[0].messages).toMatchObject([
      { content: [{ text: "Look" }, { image_url: { url: "data:image/png;base64,AAAA" } }] },
      { content: expect.stringContaining("cannot see the attached a.gif") },
    ]);
  });

  test("has an MCP tool's whole schema, under a name that Gemini accepts", async () => {
    const schema = {
      $schema: "http://json-schema.org/draft-07/schema#",
      type: "object",
      properties: { id: { $ref: "#/$defs/id" }, kind: { const: "login" } },
      $defs: { id: { type: ["integer", "null"], exclusiveMinimum: 0 } },
    };
    const { url, requests } = await startGemini({ worker: ({ tools }) => call(tools[0].function.name) });
    const tools = [tool("1password__get", schema), tool("finish")];
    const first = await complete(url, { tools });
    expect(first.calls[0].name).toBe("1password__get");
    await complete(url, { tools, messages: [...start, ...withResults(first)] });
    const [, second] = requests.worker;
    expect(second.tools[0].function.parameters).toEqual(schema);
    expect(second.messages[2].tool_calls[0].function.name).toBe(second.tools[0].function.name);
  });

  test.each([
    [MODEL, { thinkingLevel: "LOW" }],
    ["gemini-3.5-flash-lite", undefined],
    ["gemini-2.5-flash", { thinkingBudget: 0 }],
    ["gemini-2.5-pro", { thinkingBudget: 128 }],
    ["gemma-3-27b-it", undefined],
  ])("of the Router makes %s call a tool with little thought", async (model, thinking) => {
    const { url, received } = await startGemini({ router: acceptAll });
    const messages = [start[0], user('{"triggers":[]}')];
    await complete(url, { role: "router", model, messages, tools: [tool("decide")] });
    expect(received[0].toolConfig).toEqual({ functionCallingConfig: { mode: "ANY" } });
    expect(received[0].generationConfig?.thinkingConfig).toEqual(thinking);
  });

  test("extends the one before, so fifty steps read 90% of their input from the cache", async () => {
    const { url } = await startGemini({ worker: ({ step }) => call("read", { step }) });
    const messages = [...start];
    let [input, cached] = [0, 0];
    for (let step = 0; step < 50; step++) {
      const completion = await complete(url, { messages });
      messages.push(...withResults(completion, "line\n".repeat(300)));
      input += completion.spend.inputTokens;
      cached += completion.spend.cachedTokens;
    }
    expect(cached / input).toBeGreaterThan(0.9);
  });

  test("ends with its signal", async () => {
    const [arrived, stop] = [gate(), new AbortController()];
    const { url } = await serve(() => arrived.open());
    const completion = complete(url, { signal: stop.signal });
    await arrived.passed;
    stop.abort(new Error("Stopped."));
    await expect(completion).rejects.toThrow("Stopped.");
  });
});

describe("a reply", () => {
  test("counts its thoughts as output", async () => {
    const usageMetadata = {
      promptTokenCount: 9000,
      cachedContentTokenCount: 5000,
      candidatesTokenCount: 7,
      thoughtsTokenCount: 30,
    };
    const { spend } = await completeFrom({ ...candidate([{ text: "Hi" }], "STOP"), usageMetadata });
    expect(spend).toMatchObject({ inputTokens: 9000, cachedTokens: 5000, outputTokens: 37 });
  });

  test("with a malformed call is empty and paid for, so its text is no final answer", async () => {
    const reply = { text: "I will read it.", ...call("read", '{"path'), tokens: { input: 10, output: 5 } };
    const { url } = await startGemini({ worker: () => reply });
    expect(await complete(url)).toMatchObject({ text: "", calls: [], spend: { inputTokens: 10, outputTokens: 5 } });
  });

  test.each(["MAX_TOKENS", "CONTINUATION"])("that ends with %s is cut off, and is not continued", async (reason) => {
    const chunk = candidate([{ text: "Hel" }], reason);
    chunk.candidates[0].continuationToken = "AAAA";
    expect(await completeFrom(chunk)).toMatchObject({ text: "Hel", cutOff: true });
  });

  test("that is cut in mid-stream can be tried again", async () => {
    const { url } = await startGemini({ worker: () => ({ text: "Hello", cut: true }) });
    await expect(complete(url)).rejects.toMatchObject({ kind: "transient" });
  });

  test.each([
    ["rejected", "content filter", candidate([], "SAFETY")],
    ["rejected", "content filter", { promptFeedback: { blockReason: "PROHIBITED_CONTENT" } }],
    ["transient", "gave up", candidate([], "OTHER")],
    ["transient", "answered: 503 Overloaded.", { error: { code: 503, message: "Overloaded.", status: "UNAVAILABLE" } }],
  ])("fails as %s with '%s' after %j", async (kind, words, chunk) => {
    const failure = { kind, message: expect.stringContaining(words) };
    await expect(completeFrom(candidate([{ text: "Hel" }]), chunk)).rejects.toMatchObject(failure);
  });
});

describe("a refusal", () => {
  const quota = (period) => [
    { violations: [{ quotaId: `GenerateRequestsPer${period}PerProjectPerModel-FreeTier` }] },
    { retryDelay: "34.5s" },
  ];
  const exceeded = "You exceeded your current quota, please check your plan and billing details.";

  test.each(
    [
      [429, exceeded, quota("Minute"), "transient", "answered: 429 You exceeded", 34_500],
      [429, exceeded, quota("Day"), "setup", "daily quota"],
      [429, "Your prepayment credits are depleted.", [], "setup", "no balance"],
      [404, "models/gemini-9 is not found for API version v1beta.", [], "setup", "does not serve the model"],
      [400, "The input token count (9) exceeds the maximum number of tokens allowed (8).", [], "overflow", "too large"],
      [400, "Request contains an invalid argument.", [], "rejected", "invalid argument"],
      [503, "The model is overloaded.", [], "transient", "overloaded"],
    ].map(([status, message, details, kind, words, retryAfterMs]) => ({
      status,
      message,
      details,
      kind,
      words,
      retryAfterMs,
    })),
  )("with $status is $kind: $words", async ({ status, message, details, kind, words, retryAfterMs }) => {
    const completion = completeWith((response) => refuseAsGemini(response, status, message, details));
    await expect(completion).rejects.toMatchObject({ kind, message: expect.stringContaining(words), retryAfterMs });
  });

  test("of the user's country is a problem of set-up, also when it is wrapped in an array", async () => {
    const error = { message: "User location is not supported for the API use.", status: "FAILED_PRECONDITION" };
    const completion = completeWith((response) => response.writeHead(400).end(JSON.stringify([{ error }])));
    await expect(completion).rejects.toMatchObject({ kind: "setup" });
  });

  test("by a gateway keeps its text and its Retry-After", async () => {
    const completion = completeWith((response) => response.writeHead(429, { "retry-after": "7" }).end("Slow down"));
    await expect(completion).rejects.toMatchObject({
      message: expect.stringContaining("Slow down"),
      retryAfterMs: 7000,
    });
  });

  test("of the connection says that nothing answers", async () => {
    const { url, close } = await serve(() => undefined);
    close();
    await expect(complete(url)).rejects.toMatchObject({ kind: "unreachable" });
  });
});

describe("the stand-in", () => {
  const turn = (role, ...parts) => ({ role, parts });
  const hi = turn("user", { text: "Hi" });
  const unsigned = { functionCall: { name: "read", args: {} } };
  const signed = { ...unsigned, thoughtSignature: NO_SIGNATURE };
  const result = { functionResponse: { name: "read", response: { output: "" } } };

  test.each([
    ["missing a thought_signature", [hi, turn("model", unsigned), turn("user", result)]],
    ["number of function response", [hi, turn("model", signed, unsigned), turn("user", result), turn("user", result)]],
    ["ending with a model turn", [hi, turn("model", signed), turn("user", result, { text: "Go on" })]],
    ["must not be empty", [hi, turn("model"), hi]],
    ["Unsupported MIME type", [turn("user", { inlineData: { mimeType: "image/gif", data: "AAAA" } })]],
  ])("refuses a wrong request with '%s'", async (words, contents) => {
    const { url, faults } = await startGemini();
    const init = { method: "POST", body: JSON.stringify({ contents }) };
    const response = await fetch(`${url}/models/${MODEL}:streamGenerateContent?alt=sse`, init);
    expect(await response.json()).toMatchObject({ error: { code: 400, message: expect.stringContaining(words) } });
    expect(faults.splice(0)).toHaveLength(1);
  });
});
