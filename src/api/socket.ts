import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Listeners } from "../domain/listeners";
import { describeIssues, Refusal } from "../domain/refusal";
import { Peer } from "./peer";
import { api, Change, type Client, type Input, type Name, type Output } from "./table";

export interface SocketClient extends Client {
  closed: Promise<void>;
  close(): void;
}

/** Offers the API on a local socket or named pipe. */
export async function listen(address: string, service: Client): Promise<{ guests: () => number; close: () => void }> {
  const peers = new Set<Peer>();
  const server = createServer((socket) => {
    const peer = new Peer(socket);
    offer(peer, service);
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

export function offer(peer: Peer, service: Client): void {
  peer.answer((name, input) => service.call(name as Name, input as Input<Name>));
  void peer.closed.then(service.onChange((change) => peer.tell("change", change)));
}

/** Undefined if nobody listens there. */
export function dial(address: string): Promise<SocketClient | undefined> {
  const socket = connect(address);
  return once(socket, "connect").then(
    () => clientOf(new Peer(socket)),
    () => undefined,
  );
}

export function clientOf(peer: Peer): SocketClient {
  const changes = new Listeners<Change>();
  peer.hear("change", (change) => changes.tell(Change.parse(change)));
  return {
    closed: peer.closed,
    close: () => peer.close(),
    onChange: changes.add,
    async call<N extends Name>(name: N, input: Input<N>): Promise<Output<N>> {
      const output = api[name].output.safeParse(await peer.ask(name, input));
      if (output.success) return output.data as Output<N>;
      throw new Refusal(
        `Another version of Superagent hosts this repository (${describeIssues(output.error)}). Update both, then try again.`,
      );
    },
  };
}
