import { systemClock } from "../adapters/clock";
import { dialHub, type Door, type Hub, type HubPeer } from "../api/hub-socket";
import { Disconnected, type Peer } from "../api/peer";
import { orAbort } from "../domain/loop";
import { messageOf, Refusal } from "../domain/refusal";
import { remark } from "../host/terminal";

const REDIAL_MS = 1000;
const PATIENCE_MS = 30_000;

export const NO_HUB = "No hub answers.";

/** A loop's or a device's way to whichever hub is active. */
export class Link<Greeting> {
  isUp = false;
  private arrive: (met: { peer: Peer; greeting: Greeting }) => void = () => undefined;
  private met = this.expect();

  constructor(
    private readonly hub: Hub,
    private readonly door: Door,
    /** Nothing else is asked on a connection until this is through. */
    private readonly greet: (met: HubPeer) => Promise<Greeting>,
  ) {}

  async greeting(): Promise<Greeting> {
    return (await this.met).greeting;
  }

  /** Waits a while for a hub, so that what a model or a command has just produced outlasts a change of hubs. */
  async ask(name: string, input: object): Promise<unknown> {
    const { peer } = await (this.isUp ? this.met : orAbort(this.met, AbortSignal.timeout(PATIENCE_MS))).catch(() => {
      throw new Disconnected(NO_HUB);
    });
    return peer.ask(name, input);
  }

  /** Stays connected until the signal is aborted, or rejects when a hub refuses. */
  async keep(signal: AbortSignal, farewell?: (peer: Peer) => Promise<unknown>): Promise<void> {
    let told = "";
    const tell = (news: string): void => {
      if (news !== told) remark(news);
      told = news;
    };
    while (!signal.aborted) {
      let peer: Peer | undefined;
      try {
        const met = await dialHub(this.hub, this.door);
        ({ peer } = met);
        this.arrive({ peer, greeting: await this.greet(met) });
        this.isUp = true;
        if (told) tell("A hub answers again.");
        await orAbort(peer.closed, signal).catch(() => farewell?.(met.peer));
        this.isUp = false;
        this.met = this.expect();
      } catch (error) {
        if (error instanceof Refusal) throw error;
        if (!(error instanceof Disconnected)) tell(`${messageOf(error)} Trying again.`);
        await systemClock.sleep(REDIAL_MS, signal);
      } finally {
        peer?.close();
      }
    }
  }

  private expect(): Promise<{ peer: Peer; greeting: Greeting }> {
    return new Promise((resolve) => (this.arrive = resolve));
  }
}
