import { describeZodError, UserError } from "../../lib/errors";
import { Listeners } from "../../lib/listeners";
import type { RpcPeer } from "../../lib/rpc/peer";
import { type ApiClient, apiMethods, ChangeNotice, type MethodName, type MethodOutput } from "../methods";

export interface SocketClient extends ApiClient {
  closed: Promise<void>;
  close(): void;
}

/** Answers the peer's calls and tells it of changes. The service checks each name and input. */
export function serveApi(peer: RpcPeer, service: ApiClient): void {
  peer.onRequest((name, input) => service.call(name as MethodName, input as never));
  void peer.closed.then(service.onChange((change) => peer.notify("change", change)));
}

export function createSocketClient(peer: RpcPeer): SocketClient {
  const changes = new Listeners<ChangeNotice>();
  peer.onNotification("change", (change) => changes.emit(ChangeNotice.parse(change)));
  return {
    closed: peer.closed,
    close: () => peer.close(),
    onChange: changes.add,
    async call<N extends MethodName>(name: N, input: object): Promise<MethodOutput<N>> {
      const output = apiMethods[name].output.safeParse(await peer.request(name, input));
      if (output.success) return output.data as MethodOutput<N>;
      throw new UserError(
        `Another version of Superagent hosts this repository (${describeZodError(output.error)}). Update both, then try again.`,
      );
    },
  };
}
