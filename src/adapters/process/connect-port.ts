import { once } from "node:events";
import { connect, type Socket } from "node:net";

/** A server that listens on `localhost` may have taken either of its two addresses. */
export function connectToLocalPort(port: number): Promise<Socket> {
  return connectTo("127.0.0.1", port).catch(() => connectTo("::1", port));
}

async function connectTo(host: string, port: number): Promise<Socket> {
  const socket = connect({ host, port, noDelay: true });
  await once(socket, "connect");
  // An error while nobody listens would end the process. It also closes the socket, which its user sees.
  return socket.on("error", () => undefined);
}
