import { once } from "node:events";
import { connect, createServer } from "node:net";
import { RpcPeer } from "../../lib/rpc/peer";
import type { ApiClient } from "../methods";
import { createSocketClient, serveApi, type SocketClient } from "./api-over-rpc";

export interface SocketServer {
  address: string;
  clients: ReadonlySet<RpcPeer>;
  close: () => void;
}

/** Offers the API on a local socket or named pipe. */
export async function listenOnSocket(address: string, service: ApiClient): Promise<SocketServer> {
  const clients = new Set<RpcPeer>();
  const server = createServer((socket) => {
    const peer = new RpcPeer(socket);
    serveApi(peer, service);
    clients.add(peer);
    void peer.closed.then(() => clients.delete(peer));
  });
  await once(server.listen(address), "listening");
  const close = (): void => {
    server.close();
    for (const peer of clients) peer.close();
  };
  return { address, clients, close };
}

/** Resolves to undefined if nobody listens at the address. */
export function connectToSocket(address: string): Promise<SocketClient | undefined> {
  const socket = connect(address);
  return once(socket, "connect").then(
    () => createSocketClient(new RpcPeer(socket)),
    () => undefined,
  );
}
