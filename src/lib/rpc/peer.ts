import type { Duplex } from "node:stream";
import {
  createMessageConnection,
  type MessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import * as z from "zod";
import { getErrorMessage, UserError } from "../errors";
import { disablePartialMessageTimer } from "./reader";

const RpcResponse = z.union([z.object({ error: z.string(), refused: z.boolean() }), z.object({ value: z.unknown() })]);
export type RpcResponse = z.infer<typeof RpcResponse>;

/** The other end went away before it answered. The call may or may not have taken effect. */
export class DisconnectedError extends Error {
  override readonly name = "Disconnected";
}

export function toRpcResponse(result: Promise<unknown>): Promise<RpcResponse> {
  return result.then(
    (value) => ({ value: value ?? null }),
    (error: unknown) => ({ error: getErrorMessage(error), refused: error instanceof UserError }),
  );
}

/** The other end of a stream, in JSON-RPC. Either end can ask. Set its handlers before the event loop turns. */
export class RpcPeer {
  readonly closed: Promise<void>;
  private readonly rpc: MessageConnection;

  constructor(private readonly stream: Duplex) {
    // An error is always followed by "close", which is where both ends react.
    stream.on("error", () => undefined).on("end", () => stream.destroy());
    this.rpc = createMessageConnection(
      disablePartialMessageTimer(new StreamMessageReader(stream)),
      new StreamMessageWriter(stream),
    );
    this.closed = new Promise((resolve) => stream.on("close", () => resolve(this.rpc.dispose())));
    this.rpc.listen();
  }

  async request(name: string, input: object): Promise<unknown> {
    let answer: RpcResponse;
    try {
      answer = RpcResponse.parse(await this.rpc.sendRequest(name, input));
    } catch (cause) {
      this.close();
      await this.closed;
      throw new DisconnectedError("The connection was lost.", { cause });
    }
    if ("error" in answer) throw answer.refused ? new UserError(answer.error) : new Error(answer.error);
    return answer.value;
  }

  onRequest(handle: (name: string, input: unknown) => Promise<unknown>): void {
    this.rpc.onRequest((name, input) => toRpcResponse(handle(name, input)));
  }

  notify(name: string, news: object): void {
    if (this.stream.writable) this.rpc.sendNotification(name, news).catch(() => this.close());
  }

  onNotification(name: string, listener: (news: unknown) => void): void {
    this.rpc.onNotification(name, listener);
  }

  close(): void {
    this.stream.destroy();
  }
}
