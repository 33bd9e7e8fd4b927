import { systemClock } from "../adapters/clock";
import { connectToHub, type HubAccess, type HubEndpoint, type HubPeer } from "../api/transports/hub-socket";
import { printToStderr } from "../client/command-line/terminal";
import { rejectOnAbort } from "../lib/abort";
import { getErrorMessage, UserError } from "../lib/errors";
import { DisconnectedError, type RpcPeer } from "../lib/rpc/peer";

const RECONNECT_DELAY_MS = 1000;
const WAIT_FOR_HUB_MS = 30_000;

export const NO_HUB = "No hub answers.";

/** A loop's or a device's way to whichever hub is active. */
export class HubLink<Greeting> {
  isConnected = false;
  private arrive: (met: { peer: RpcPeer; greeting: Greeting }) => void = () => undefined;
  private met = this.expect();

  constructor(
    private readonly hub: HubAccess,
    private readonly door: HubEndpoint,
    /** Nothing else is asked on a connection until this is through. */
    private readonly greet: (met: HubPeer) => Promise<Greeting>,
  ) {}

  async waitForGreeting(): Promise<Greeting> {
    return (await this.met).greeting;
  }

  /** Waits a while for a hub, so that what a model or a command has just produced outlasts a change of hubs. */
  async request(name: string, input: object): Promise<unknown> {
    const { peer } = await (
      this.isConnected ? this.met : rejectOnAbort(this.met, AbortSignal.timeout(WAIT_FOR_HUB_MS))
    ).catch(() => {
      throw new DisconnectedError(NO_HUB);
    });
    return peer.request(name, input);
  }

  /** Stays connected until the signal is aborted, or rejects when a hub refuses. */
  async stayConnected(signal: AbortSignal, farewell?: (peer: RpcPeer) => Promise<unknown>): Promise<void> {
    let told = "";
    const tell = (news: string): void => {
      if (news !== told) printToStderr(news);
      told = news;
    };
    while (!signal.aborted) {
      let peer: RpcPeer | undefined;
      try {
        const met = await connectToHub(this.hub, this.door);
        ({ peer } = met);
        this.arrive({ peer, greeting: await this.greet(met) });
        this.isConnected = true;
        if (told) tell("A hub answers again.");
        await rejectOnAbort(peer.closed, signal).catch(() => farewell?.(met.peer));
        this.isConnected = false;
        this.met = this.expect();
      } catch (error) {
        if (error instanceof UserError) throw error;
        if (!(error instanceof DisconnectedError)) tell(`${getErrorMessage(error)} Trying again.`);
        await systemClock.sleep(RECONNECT_DELAY_MS, signal);
      } finally {
        peer?.close();
      }
    }
  }

  private expect(): Promise<{ peer: RpcPeer; greeting: Greeting }> {
    return new Promise((resolve) => (this.arrive = resolve));
  }
}
