// The bridge's program. It starts the agent, passes on its messages, and gives it a loopback port that leads to the
// runtime. With the argument `mcp`, it is instead an MCP server for an agent that cannot reach one over HTTP.
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline, type Readable, type Writable } from "node:stream";
import { createMessageConnection, type MessageConnection } from "vscode-jsonrpc/node";
import { shellQuote } from "../../../lib/text";
import { killJobProcesses } from "../../process/kill-job";
import { createJobProcessReader, JOB_TAG_VARIABLE } from "../../process/process-table";
import { startProcessTree } from "../../process/process-tree";
import { type AgentExit, type AgentLaunch, Tunnel, type TunnelChunk } from "./bridge-protocol";
import { readAgentMessages } from "./read-messages";

const MAX_OUTPUT_CHARS = 2000;

let stopAgent = (): Promise<void> => Promise.resolve();

function serveRuntime(): void {
  const rpc = createMessageConnection(process.stdin, process.stdout);
  const tunnel = new Tunnel(rpc);
  let connectionCount = 0;
  const server = createServer({ noDelay: true }, (socket) => {
    void rpc.sendNotification("connect", { id: ++connectionCount });
    pipeline(socket, tunnel.open(connectionCount), socket, () => undefined);
  });
  rpc.onNotification("tunnel", (chunk: TunnelChunk) => tunnel.receive(chunk));
  rpc.onRequest("listen", async () => {
    await once(server.listen(0, "127.0.0.1"), "listening");
    return (server.address() as AddressInfo).port;
  });
  rpc.onRequest("launch", (launch: AgentLaunch) => launchAgent(rpc, launch));
  rpc.onRequest("stop", () => stopAgent());
  rpc.onClose(() => void stopAgent().finally(() => process.exit()));
  rpc.listen();
}

function launchAgent(rpc: MessageConnection, { command, env, files }: AgentLaunch): void {
  const home = env.HOME ?? "";
  mkdirSync(home, { recursive: true, mode: 0o700 });
  for (const [name, text] of Object.entries(files)) {
    const path = join(home, name);
    mkdirSync(dirname(path), { recursive: true });
    rmSync(path, { recursive: true, force: true });
    writeFileSync(path, text);
  }
  let output = "";
  const addOutput = (text: Buffer | string): void =>
    void (output = (output + text.toString()).slice(-MAX_OUTPUT_CHARS));
  const script = `exec ${command.map(shellQuote).join(" ")} <&5 >&6 5<&- 6>&-`;
  const tree = startProcessTree(script, process.cwd(), { ...process.env, ...env }, addOutput, 2);
  const [stdin, stdout] = tree.extraPipes as unknown as [Writable, Readable];
  const report = (exit: Omit<AgentExit, "output">): void => void rpc.sendNotification("exit", { ...exit, output });
  stdin.on("error", () => undefined);
  rpc.onNotification("message", (message: object) => void stdin.write(`${JSON.stringify(message)}\n`));
  // Agents start commands in sessions of their own, which only the tag or the end of a sandbox reaches.
  stopAgent = (): Promise<void> =>
    killJobProcesses(env[JOB_TAG_VARIABLE] ?? "", createJobProcessReader()).finally(() => tree.kill());
  readAgentMessages(stdout, {
    onMessage: (message) => void rpc.sendNotification("message", message),
    onOtherLine: (line) => addOutput(`${line}\n`),
    onFault: (cause) => report({ cause }),
  });
  void tree.exitCode.then((exitCode) => report({ cause: "exit", exitCode }));
}

function relayMcp(url: string, authorization: string): void {
  const headers = { authorization, "content-type": "application/json", accept: "application/json, text/event-stream" };
  const relay = async (body: string): Promise<void> => {
    const answer = await (await fetch(url, { method: "POST", headers, body })).text();
    if (answer) process.stdout.write(`${answer}\n`);
  };
  createInterface(process.stdin).on("line", (line) => void relay(line));
}

// With this title, an agent that ends its dev server with `pkill node` does not end this process too.
const [mode, url = ""] = process.argv.slice(2);
process.title = "superagent";
delete process.env.ELECTRON_RUN_AS_NODE;
if (mode === "mcp") relayMcp(url, process.env.SUPERAGENT_AUTHORIZATION ?? "");
else serveRuntime();
