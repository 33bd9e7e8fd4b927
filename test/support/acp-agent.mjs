// A scripted agent that speaks the Agent Client Protocol, with no library. Its argument is a JSON file:
// `turns` lists {when, steps}, and a prompt runs the last turn whose `when` it holds. `features` may list load, http and mcp.
// Each request that it gets is added to requests.jsonl in its home.
import { exec, spawn } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const { turns = [], features = [], refuses = {} } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const inHome = (name) => join(process.env.HOME, name);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (sessionUpdate, fields) =>
  send({ method: "session/update", params: { sessionId: "s1", update: { sessionUpdate, ...fields } } });
const say = (text) => update("agent_message_chunk", { content: { type: "text", text } });
const answerers = new Map();
let toolServer;
let lastId = 0;

async function requestMcp(method, params) {
  const body = JSON.stringify({ jsonrpc: "2.0", id: ++lastId, method, params });
  if (toolServer.url) {
    const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    for (const { name, value } of toolServer.headers) headers[name] = value;
    return (await (await fetch(toolServer.url, { method: "POST", headers, body })).json()).result;
  }
  const env = { ...process.env, ...Object.fromEntries(toolServer.env.map(({ name, value }) => [name, value])) };
  const server = spawn(toolServer.command, toolServer.args, { env });
  server.stdin.end(`${body}\n`);
  for await (const line of createInterface(server.stdout)) return JSON.parse(line).result;
}

const STEPS = {
  say,
  async run(command) {
    const toolCallId = `t${++lastId}`;
    update("tool_call", { toolCallId, title: "Terminal", kind: "execute", status: "pending", rawInput: {} });
    const options = ["reject_once", "allow_once"].map((kind) => ({ kind, name: kind, optionId: `id-${kind}` }));
    const params = { sessionId: "s1", toolCall: { toolCallId }, options };
    send({ id: toolCallId, method: "session/request_permission", params });
    const { outcome } = await new Promise((resolve) => answerers.set(toolCallId, resolve));
    if (outcome.optionId !== "id-allow_once") throw new Error("Not allowed");
    update("tool_call_update", { toolCallId, status: "in_progress", rawInput: { command } });
    const [error, ...output] = await new Promise((resolve) => exec(command, (...outcome) => resolve(outcome)));
    const content = [{ type: "content", content: { type: "text", text: output.join("") } }];
    update("tool_call_update", { toolCallId, status: error ? "failed" : "completed", content });
  },
  async call([name, input]) {
    update("tool_call", { toolCallId: `t${++lastId}`, title: `mcp__superagent__${name}`, status: "in_progress" });
    const { content } = await requestMcp("tools/call", { name, arguments: input });
    for (const { text, mimeType } of content)
      appendFileSync(inHome("answers.jsonl"), `${JSON.stringify(text ?? mimeType)}\n`);
  },
  listTools: async () => say((await requestMcp("tools/list", {})).tools.map(({ name }) => name).join(" ")),
  async waitFor(file) {
    while (!existsSync(file)) await setTimeout(20);
  },
  async flood(text) {
    for (;;) await setTimeout(0, say(text.repeat(100_000)));
  },
  exit: (code) => process.exit(code),
};

const METHODS = {
  initialize: () => ({
    protocolVersion: 1,
    ...(features.length > 0 && {
      agentCapabilities: {
        loadSession: features.includes("load"),
        mcpCapabilities: { http: features.includes("http") },
        promptCapabilities: { image: true },
      },
    }),
  }),
  "session/new"({ mcpServers }) {
    [toolServer] = mcpServers;
    writeFileSync(inHome("session"), "");
    return { sessionId: "s1" };
  },
  "session/load"({ mcpServers }) {
    [toolServer] = mcpServers;
    readFileSync(inHome("session"));
    say("A replay of the history.");
    return {};
  },
  async "session/prompt"({ prompt: [{ text }] }) {
    for (const step of turns.findLast(({ when }) => text.includes(when))?.steps ?? []) {
      for (const [name, argument] of Object.entries(step)) await STEPS[name](argument);
    }
    return { stopReason: "end_turn" };
  },
};

createInterface(process.stdin).on("line", async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) return answerers.get(id)(result);
  appendFileSync(inHome("requests.jsonl"), `${JSON.stringify({ method, params, pid: process.pid })}\n`);
  if (refuses[method]) return send({ id, error: refuses[method] });
  try {
    send({ id, result: await METHODS[method](params) });
  } catch (error) {
    send({ id, error: { code: -32603, message: error.message } });
  }
});
