import { once } from "node:events";
import { createServer } from "node:http";
import { text as readBody } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";

export const GREETING = "你好，我是 Worker，已收到任务。";
export const HELLO = `Create hello.txt containing ${GREETING}, read it back and report`;

export const HOSTILE =
  "<img src=x onerror=alert(1)><b>bold</b> ![pic](https://example.com/p.png) ![ref][p] [run](command:workbench.action.quit) **fine**\n\n[p]: https://example.com/p.png";

const USAGE = { prompt_tokens: 1000, prompt_cache_hit_tokens: 600, completion_tokens: 50 };

export const call = (name, parameters = {}) => ({ calls: [[name, parameters]] });
export const calls = (...all) => ({ calls: all });
export const finish = (summary) => call("finish", { summary });
export const write = (path, content) => call("write", { path, content });
export const decide = (...decisions) =>
  call("decide", { decisions: decisions.map((one) => ({ reason: "Scripted.", ...one })) });
export const acceptAll = ({ triggers }) => decide(...triggers.map(({ id }) => ({ trigger: id, action: "accept" })));

export const onTrack = () => call("assess", { verdict: "on_track", evidence: "It does what was asked." });

export const verdict = (verdict, summary, ...findings) => call("verdict", { verdict, summary, findings });
export const approve = () => verdict("approve", "It does what was asked.");

const confirmOnce = ({ role }) => (role === "tool" ? { text: "It is confirmed." } : call("confirm"));

export const helloSteps = [
  call("write", { path: "hello.txt", content: GREETING }),
  call("read", { path: "hello.txt" }),
  ({ results }) => finish(`hello.txt reads: ${results.at(-1)}`),
];

/** A stateless Worker. Each key of `scripts` is a phrase, whose steps run when the latest message contains it. */
export const scripted = (scripts) => (turn) => {
  const steps = Object.entries(scripts).find(([words]) => turn.text.includes(words))?.[1] ?? [];
  const step = steps[turn.step] ?? finish("Done.");
  return typeof step === "function" ? step(turn) : step;
};

/** Holds back whatever awaits `passed` until the test opens it. */
export function gate() {
  let open;
  const passed = new Promise((resolve) => (open = resolve));
  return { open, passed };
}

/** Serves a model's API. `pages` has the JSON, or a function that gives it, for each path that is not a model call. */
export async function serve(handle, pages = {}) {
  const server = createServer(async (request, response) => {
    const page = pages[request.url.split("?")[0]];
    if (page) return response.end(JSON.stringify(typeof page === "function" ? page(request) : page));
    if (request.method === "GET") return refuse(response, 404, "Not Found");
    const body = await readBody(request).catch(() => undefined);
    const arrivedAt = performance.now();
    if (body !== undefined) await handle(JSON.parse(body), response, request.headers, arrivedAt);
  });
  // On a busy machine, closing an idle connection can cross with a new request, which then fails.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}/v1`, close };
}

export const delta = (part, finish_reason = null) => ({ choices: [{ index: 0, delta: part, finish_reason }] });

export function stream(response, chunks) {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join(""));
}

export function refuse(response, status, message, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify({ error: { message } }));
}

/** A scripted model on loopback. Like DeepSeek it rejects an invalid history, and that also fails the test. */
export async function startModel({ key, pages, ...script } = {}) {
  const { requests, answer } = followScript(script);
  const faults = [];
  const { url } = await serve(async (request, response, headers) => {
    if (key && headers.authorization !== `Bearer ${key}`) return refuse(response, 401, "Authentication fails");
    const fault = faultIn(request);
    if (fault) {
      faults.push(fault);
      return refuse(response, 400, fault);
    }
    const reply = await answer(request);
    if (reply.status) return refuse(response, reply.status, reply.message);
    const tool_calls = reply.calls?.map(([name, parameters], index) => ({
      index,
      id: `call_${request.messages.length}_${index}`,
      function: { name, arguments: typeof parameters === "string" ? parameters : JSON.stringify(parameters) },
    }));
    stream(response, [
      delta({ content: reply.text, reasoning_content: reply.reasoning, tool_calls }),
      delta({}, reply.finishReason ?? (tool_calls ? "tool_calls" : "stop")),
      { choices: [], usage: reply.usage ?? USAGE },
    ]);
  }, pages);
  onTestFinished(() => expect(faults).toEqual([]));
  return { url, requests };
}

const textOf = (content) => content[0]?.text ?? content;

/** Answers requests in the shape of chat completions from a test's script, and lists them by role. */
export function followScript({ router = acceptAll, worker = scripted({ [HELLO]: helloSteps }), ...others }) {
  const requests = { router: [], worker: [], reviewer: [] };
  return { requests, answer: (request) => answerFromScript(request, { router, worker, ...others }, requests) };
}

function answerFromScript(
  request,
  { router, worker, assess = onTrack, verdict = approve, confirm = confirmOnce, ...others },
  requests,
) {
  const { messages, tools = [] } = request;
  const names = tools.map((tool) => tool.function.name);
  if (names.includes("decide")) {
    requests.router.push(request);
    return router(JSON.parse(messages[1].content), messages.slice(2), messages[0].content);
  }
  if (names.includes("verdict")) {
    requests.reviewer.push(request);
    return verdict({
      brief: textOf(messages[1].content),
      step: messages.filter(({ role }) => role === "assistant").length,
      results: messages.filter(({ role }) => role === "tool").map(({ content }) => content),
      model: request.model,
    });
  }
  if (names[0] === "confirm") return confirm(messages.at(-1));
  const single = { assess, ...others }[names[0]];
  if (single) return single(JSON.parse(messages[1].content));
  if (!names.includes("finish")) return { text: "I can be reached." };
  requests.worker.push(request);
  const asked = messages.findLastIndex(
    ({ role, content }) => role === "user" && !textOf(content).startsWith("[runtime]"),
  );
  const since = messages.slice(asked);
  return worker({
    text: textOf(since[0].content),
    trigger: /trigger (\w+)/.exec(textOf(since[0].content))?.[1],
    note: messages.at(-1).role === "user" ? textOf(messages.at(-1).content) : "",
    step: since.filter(({ role }) => role === "assistant").length,
    results: since.filter(({ role }) => role === "tool").map(({ content }) => content),
    messages,
    tools,
  });
}

function faultIn({ model, messages }) {
  let open = [];
  for (const { role, content, tool_call_id, tool_calls = [], reasoning_content } of messages) {
    if (typeof content !== "string" && !(role === "user" && model !== "deepseek-v4-pro" && Array.isArray(content)))
      return "content must be a string, unless it is a user's and the model takes pictures";
    if (role === "tool" && open.shift() !== tool_call_id)
      return `a result for ${tool_call_id}, which is not the next call`;
    if (role !== "tool" && open.length > 0) return `the call ${open[0]} has no result`;
    if (role !== "assistant") continue;
    if (model.startsWith("deepseek") && reasoning_content === undefined) return "reasoning_content is missing";
    if (!tool_calls.every((one) => /^\s*\{[^]*\}\s*$/.test(one.function.arguments))) return "arguments are not JSON";
    open = tool_calls.map(({ id }) => id);
  }
  if (open.length > 0) return `the call ${open[0]} has no result`;
  return messages.at(-1).role === "assistant" ? "the last message is the assistant's" : undefined;
}

/** Starts a plain web server on loopback. `seen` lists the requests that it has received. */
export async function serveWeb(handle, address = "127.0.0.1") {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(request);
    handle(request, response);
  });
  await once(server.listen(0, address), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { url: `http://${address}:${port}`, host: `${address === "127.0.0.1" ? "localhost" : address}:${port}`, seen };
}
