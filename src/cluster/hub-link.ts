import { systemClock } from "../adapters/clock";
import { connectToHub, type HubEndpoint, type HubPeer } from "../api/transports/hub-socket";
import { printToStderr } from "../client/command-line/terminal";
import type { HubAccess } from "../domain/team";
import { rejectOnAbort } from "../lib/abort";
import { getErrorMessage, UserError } from "../lib/errors";
import { DisconnectedError, type RpcPeer } from "../lib/rpc/peer";

const RECONNECT_DELAY_MS = 1000;
const WAIT_FOR_HUB_MS = 30_000;

export const NO_HUB = "No hub answers.";

/** Keeps a loop or a device connected to whichever hub is active. */
export class HubLink<Greeting> {
  isConnected = false;
  private resolveConnection: (connection: { peer: RpcPeer; greeting: Greeting }) => void = () => undefined;
  private connection = this.expectConnection();

  constructor(
    private readonly hub: HubAccess,
    private readonly endpoint: HubEndpoint,
    /** Runs first on each new connection. All other requests wait until it has finished. */
    private readonly greet: (hubPeer: HubPeer) => Promise<Greeting>,
  ) {}

  async waitForGreeting(): Promise<Greeting> {
    return (await this.connection).greeting;
  }

  /** Waits a while for a hub, so that a model's or a command's output is not lost when a standby takes over. */
  async request(name: string, input: object): Promise<unknown> {
    const { connection } = this;
    const connected = this.isConnected ? connection : rejectOnAbort(connection, AbortSignal.timeout(WAIT_FOR_HUB_MS));
    const { peer } = await connected.catch(() => Promise.reject(new DisconnectedError(NO_HUB)));
    return peer.request(name, input);
  }

  /** Reconnects until the signal is aborted, then calls `beforeClose` if connected. Rejects if a hub refuses. */
  async stayConnected(signal: AbortSignal, beforeClose?: (peer: RpcPeer) => Promise<unknown>): Promise<void> {
    let lastMessage = "";
    const printIfNew = (message: string): void => {
      if (message !== lastMessage) printToStderr(message);
      lastMessage = message;
    };
    while (!signal.aborted) {
      let peer: RpcPeer | undefined;
      try {
        const hubPeer = await connectToHub(this.hub, this.endpoint);
        peer = hubPeer.peer;
        this.resolveConnection({ peer, greeting: await this.greet(hubPeer) });
        this.isConnected = true;
        if (lastMessage) printIfNew("A hub answers again.");
        await rejectOnAbort(peer.closed, signal).catch(() => beforeClose?.(hubPeer.peer));
        this.isConnected = false;
        this.connection = this.expectConnection();
      } catch (error) {
        if (error instanceof UserError) throw error;
        if (!(error instanceof DisconnectedError)) printIfNew(`${getErrorMessage(error)} Trying again.`);
        await systemClock.sleep(RECONNECT_DELAY_MS, signal);
      } finally {
        peer?.close();
      }
    }
  }

  private expectConnection(): Promise<{ peer: RpcPeer; greeting: Greeting }> {
    return new Promise((resolve) => (this.resolveConnection = resolve));
  }
}
