import type { Duplex } from "node:stream";
import {
  createMessageConnection,
  type MessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import * as z from "zod";
import { untimed } from "../domain/reader";
import { messageOf, Refusal } from "../domain/refusal";

const Answer = z.union([z.object({ error: z.string(), refused: z.boolean() }), z.object({ value: z.unknown() })]);
export type Answer = z.infer<typeof Answer>;

/** The other end went away before it answered. The call may or may not have taken effect. */
export class Disconnected extends Error {
  override readonly name = "Disconnected";
}

export function answerOf(result: Promise<unknown>): Promise<Answer> {
  return result.then(
    (value) => ({ value: value ?? null }),
    (error: unknown) => ({ error: messageOf(error), refused: error instanceof Refusal }),
  );
}

/** The other end of a stream, in JSON-RPC. Either end can ask. Set its handlers before the event loop turns. */
export class Peer {
  readonly closed: Promise<void>;
  private readonly rpc: MessageConnection;

  constructor(private readonly stream: Duplex) {
    // An error is always followed by "close", which is where both ends react.
    stream.on("error", () => undefined).on("end", () => stream.destroy());
    this.rpc = createMessageConnection(untimed(new StreamMessageReader(stream)), new StreamMessageWriter(stream));
    this.closed = new Promise((resolve) => stream.on("close", () => resolve(this.rpc.dispose())));
    this.rpc.listen();
  }

  async ask(name: string, input: object): Promise<unknown> {
    let answer: Answer;
    try {
      answer = Answer.parse(await this.rpc.sendRequest(name, input));
    } catch (cause) {
      this.close();
      await this.closed;
      throw new Disconnected("The connection was lost.", { cause });
    }
    if ("error" in answer) throw answer.refused ? new Refusal(answer.error) : new Error(answer.error);
    return answer.value;
  }

  answer(handle: (name: string, input: unknown) => Promise<unknown>): void {
    this.rpc.onRequest((name, input) => answerOf(handle(name, input)));
  }

  tell(name: string, news: object): void {
    if (this.stream.writable) this.rpc.sendNotification(name, news).catch(() => this.close());
  }

  hear(name: string, listener: (news: unknown) => void): void {
    this.rpc.onNotification(name, listener);
  }

  close(): void {
    this.stream.destroy();
  }
}
