import { createServer, type RequestListener } from "node:http";
import { setTimeout } from "node:timers/promises";
import type { AnyMessage, Stream } from "@agentclientprotocol/sdk";
import * as jsonRpc from "vscode-jsonrpc/node";
import * as z from "zod";
import { disablePartialMessageTimer } from "../../../lib/rpc/reader";
import type { ServerStreams } from "../../executor/executor";
import { type AgentExit, type AgentLaunch, Tunnel } from "./bridge-protocol";

const MAX_CONNECTIONS = 256;
const STOP_TIMEOUT_MS = 3000;

const ConnectionId = z.object({ id: z.number() });
const Chunk = ConnectionId.extend({ bytes: z.string().nullable() });
const Exit = z.object({
  cause: z.enum(["exit", "garbage", "flood"]),
  exitCode: z.number().optional(),
  output: z.string(),
});

/** The runtime's end of the bridge. */
export class AgentBridge {
  /** The agent's messages, and the way to send it ours. */
  readonly messages: Stream;
  /** Resolves when the agent, or the bridge itself, is gone or at fault. */
  readonly exited: Promise<AgentExit>;
  private readonly rpc: jsonRpc.MessageConnection;
  private readonly tunnel: Tunnel;

  constructor(private readonly streams: ServerStreams) {
    const rpc = (this.rpc = jsonRpc.createMessageConnection(
      disablePartialMessageTimer(new jsonRpc.StreamMessageReader(streams.output)),
      new jsonRpc.StreamMessageWriter(streams.input),
    ));
    this.tunnel = new Tunnel(rpc);
    this.messages = {
      readable: new ReadableStream({
        start: (queue): void => void rpc.onNotification("message", (message: AnyMessage) => queue.enqueue(message)),
      }),
      writable: new WritableStream({ write: (message): Promise<void> => rpc.sendNotification("message", message) }),
    };
    this.exited = new Promise((resolve) => {
      rpc.onNotification("exit", (exit: unknown) => resolve(Exit.parse(exit)));
      rpc.onDispose(() => resolve({ cause: "exit", output: "" }));
    });
    rpc.onClose(() => rpc.dispose());
    rpc.listen();
  }

  /** Returns the address at which the agent reaches the listener. No port is opened outside the sandbox. */
  async serve(listener: RequestListener): Promise<string> {
    const server = createServer(listener);
    this.rpc.onNotification("connect", (message: unknown) => {
      const connection = this.tunnel.open(ConnectionId.parse(message).id);
      if (this.tunnel.size > MAX_CONNECTIONS) connection.destroy();
      else server.emit("connection", connection);
    });
    this.rpc.onNotification("tunnel", (chunk: unknown) => this.tunnel.receive(Chunk.parse(chunk)));
    return `http://127.0.0.1:${z.int().parse(await this.rpc.sendRequest("listen"))}`;
  }

  async launch(launch: AgentLaunch): Promise<void> {
    await this.rpc.sendRequest("launch", launch);
  }

  /** Ends the agent and what it has started. */
  async close(): Promise<void> {
    const stop = async (): Promise<unknown> => this.rpc.sendRequest("stop");
    await Promise.race([stop().catch(() => undefined), setTimeout(STOP_TIMEOUT_MS, undefined, { ref: false })]);
    this.tunnel.close();
    this.rpc.dispose();
    this.streams.input.destroy();
  }
}
