import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import {
  createMessageConnection,
  type MessageConnection,
  SocketMessageReader,
  SocketMessageWriter,
} from "vscode-jsonrpc/node";
import * as z from "zod";
import { Listeners } from "../domain/listeners";
import { untimed } from "../domain/reader";
import { describeIssues, messageOf, Refusal } from "../domain/refusal";
import { api, Change, type Client, type Input, type Name, type Output } from "./table";

const Answer = z.union([z.object({ error: z.string(), refused: z.boolean() }), z.object({ value: z.unknown() })]);
export type Answer = z.infer<typeof Answer>;

/** The owner went away before it answered. The call may or may not have taken effect. */
export class Disconnected extends Error {
  override readonly name = "Disconnected";
}

export interface SocketClient extends Client {
  closed: Promise<void>;
  close(): void;
}

export function answerOf(result: Promise<unknown>): Promise<Answer> {
  return result.then(
    (value) => ({ value }),
    (error: unknown) => ({ error: messageOf(error), refused: error instanceof Refusal }),
  );
}

/** Offers the API as JSON-RPC on a local socket or named pipe. */
export async function listen(address: string, service: Client): Promise<{ guests: () => number; close: () => void }> {
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    const rpc = speakOn(socket);
    rpc.onRequest((name, input) => answerOf(service.call(name as Name, input as Input<Name>)));
    const unsubscribe = service.onChange((change) => {
      if (socket.writable) rpc.sendNotification("change", change).catch(() => socket.destroy());
    });
    sockets.add(socket);
    socket.on("close", () => {
      sockets.delete(socket);
      unsubscribe();
      rpc.dispose();
    });
    rpc.listen();
  });
  await once(server.listen(address), "listening");
  return {
    guests: () => sockets.size,
    close(): void {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** Undefined if nobody listens there. */
export async function dial(address: string): Promise<SocketClient | undefined> {
  const socket = connect(address);
  if (
    !(await once(socket, "connect").then(
      () => true,
      () => false,
    ))
  )
    return undefined;
  const rpc = speakOn(socket);
  const changes = new Listeners<Change>();
  rpc.onNotification("change", (change: unknown) => changes.tell(Change.parse(change)));
  rpc.listen();
  const closed = new Promise<void>((resolve) => socket.on("close", () => resolve(rpc.dispose())));
  return {
    closed,
    close: () => socket.destroy(),
    onChange: changes.add,
    async call<N extends Name>(name: N, input: Input<N>): Promise<Output<N>> {
      let answer: Answer;
      try {
        answer = Answer.parse(await rpc.sendRequest(name, input));
      } catch (cause) {
        socket.destroy();
        await closed;
        throw new Disconnected("The process that hosts this repository has gone.", { cause });
      }
      if ("error" in answer) throw answer.refused ? new Refusal(answer.error) : new Error(answer.error);
      const output = api[name].output.safeParse(answer.value);
      if (output.success) return output.data as Output<N>;
      throw new Refusal(
        `Another version of Superagent hosts this repository (${describeIssues(output.error)}). Update both, then try again.`,
      );
    },
  };
}

function speakOn(socket: Socket): MessageConnection {
  // An error is always followed by "close", which is where both ends react.
  socket.on("error", () => undefined);
  return createMessageConnection(untimed(new SocketMessageReader(socket)), new SocketMessageWriter(socket));
}
