import { once } from "node:events";
import { connect, createServer } from "node:net";
import { RpcPeer } from "../../lib/rpc/peer";
import type { ApiClient } from "../methods";
import { createSocketClient, serveApi, type SocketClient } from "./api-over-rpc";

/** Offers the API on a local socket or named pipe. */
export async function listenOnSocket(
  address: string,
  service: ApiClient,
): Promise<{ guests: () => number; close: () => void }> {
  const peers = new Set<RpcPeer>();
  const server = createServer((socket) => {
    const peer = new RpcPeer(socket);
    serveApi(peer, service);
    peers.add(peer);
    void peer.closed.then(() => peers.delete(peer));
  });
  await once(server.listen(address), "listening");
  return {
    guests: () => peers.size,
    close(): void {
      server.close();
      for (const peer of peers) peer.close();
    },
  };
}

/** Undefined if nobody listens there. */
export function connectToSocket(address: string): Promise<SocketClient | undefined> {
  const socket = connect(address);
  return once(socket, "connect").then(
    () => createSocketClient(new RpcPeer(socket)),
    () => undefined,
  );
}
