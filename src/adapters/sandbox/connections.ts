// Carries connections from the runtime to ports inside a sandbox. Each read and write is a request, so a fast sender
// waits for a slow receiver, and nothing piles up in memory.
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import { connectToLocalPort } from "../process/connect-port";

/** The requests that the executor server answers. Bytes are in base64, and null is the end of a stream. */
interface ConnectionRequests {
  connect(port: number): Promise<number>;
  receive(id: number): Promise<string | null>;
  send(id: number, bytes: string | null): Promise<void>;
  disconnect(id: number): Promise<void>;
}

type SendRequest = (method: keyof ConnectionRequests, ...args: unknown[]) => Promise<unknown>;

/** The sandbox's end. */
export function createConnectionHandlers(): ConnectionRequests {
  const open = new Map<number, { socket: Socket; chunks: AsyncIterator<Buffer, undefined> }>();
  let lastId = 0;
  return {
    async connect(port): Promise<number> {
      const socket = await connectToLocalPort(port);
      open.set(++lastId, { socket, chunks: socket[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined> });
      return lastId;
    },
    receive: async (id) => (await open.get(id)?.chunks.next())?.value?.toString("base64") ?? null,
    send: (id, bytes) =>
      new Promise((resolve) => {
        const socket = open.get(id)?.socket;
        if (bytes === null) resolve(void socket?.end());
        else if (socket) socket.write(bytes, "base64", () => resolve());
        else resolve();
      }),
    disconnect(id): Promise<void> {
      open.get(id)?.socket.destroy();
      return Promise.resolve(void open.delete(id));
    },
  };
}

/** The runtime's end. Rejects if nothing listens on the port. */
export async function connectThrough(request: SendRequest, port: number): Promise<Duplex> {
  const id = await request("connect", port);
  return new Duplex({
    allowHalfOpen: false,
    read(): void {
      request("receive", id).then(
        (bytes) => this.push(typeof bytes === "string" ? Buffer.from(bytes, "base64") : null),
        (error: unknown) => this.destroy(error as Error),
      );
    },
    write: (bytes: Buffer, _encoding, done): void =>
      void request("send", id, bytes.toString("base64")).then(() => done(), done),
    final: (done): void => void request("send", id, null).then(() => done(), done),
    destroy(error, done): void {
      request("disconnect", id).catch(() => undefined);
      done(error);
    },
  }).on("error", () => undefined);
}
