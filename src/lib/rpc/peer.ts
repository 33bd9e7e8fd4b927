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

/** `refused` means that the error was a `UserError`. */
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

/** JSON-RPC over a stream, in both directions. Set the handlers before the next `await`, or a message may be missed. */
export class RpcPeer {
  readonly closed: Promise<void>;
  private readonly rpc: MessageConnection;

  constructor(private readonly stream: Duplex) {
    // An error is always followed by "close", which is where both ends react.
    stream.on("error", () => undefined).on("end", () => stream.destroy());
    const reader = disablePartialMessageTimer(new StreamMessageReader(stream));
    this.rpc = createMessageConnection(reader, new StreamMessageWriter(stream));
    this.closed = new Promise((resolve) => stream.on("close", () => resolve(this.rpc.dispose())));
    this.rpc.listen();
  }

  async request(name: string, input: object): Promise<unknown> {
    let response: RpcResponse;
    try {
      response = RpcResponse.parse(await this.rpc.sendRequest(name, input));
    } catch (cause) {
      this.close();
      await this.closed;
      throw new DisconnectedError("The connection was lost.", { cause });
    }
    if ("error" in response) throw response.refused ? new UserError(response.error) : new Error(response.error);
    return response.value;
  }

  onRequest(handle: (name: string, input: unknown) => Promise<unknown>): void {
    this.rpc.onRequest((name, input) => toRpcResponse(handle(name, input)));
  }

  notify(name: string, payload: object): void {
    if (this.stream.writable) this.rpc.sendNotification(name, payload).catch(() => this.close());
  }

  onNotification(name: string, listener: (payload: unknown) => void): void {
    this.rpc.onNotification(name, listener);
  }

  close(): void {
    this.stream.destroy();
  }
}
