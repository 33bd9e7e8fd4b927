import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { systemClock } from "../adapters/clock";
import { snapshot } from "../adapters/device/checkout";
import type { Hub } from "../api/hub-socket";
import { Disconnected } from "../api/peer";
import { withCallId } from "../api/repeats";
import { dial, type SocketClient } from "../api/socket";
import type { Change, Client, Input, Name, Output } from "../api/table";
import type { Clock } from "../domain/clock";
import { Listeners } from "../domain/listeners";
import { messageOf, parseOrRefuse, Refusal } from "../domain/refusal";
import { MessageText, type Trigger } from "../domain/trigger";
import type { Configuration } from "./configuration";
import { attach, hubOf } from "./hub";
import { readNotice, tryToOwn } from "./owner";
import type { Site } from "./site";

const PATIENCE_MS = 15_000;
const POLL_MS = 50;
const HUB_POLL_MS = 500;
const MAX_ATTEMPTS = 5;
const SHUTTING_DOWN = "Superagent is shutting down. Try again in a moment.";

interface Link {
  client: Client;
  guests?: () => number;
  close(): Promise<void> | void;
}

export type Outgoing = Omit<Input<"send">, "key" | "base"> & { key?: string };

/**
 * The API of a repository, wherever its owner is. Unless that is a hub, this process takes its place when there is none
 * or it goes.
 */
export class Connection implements Client {
  private readonly changes = new Listeners<Change>();
  readonly onChange = this.changes.add;
  /** As the settings had it when this was made. */
  readonly hub: Hub | undefined;
  private link: Promise<Link> | undefined;
  private sending: Promise<unknown> = Promise.resolve();
  private closed = false;
  /** Set once the store that this process owned has been deleted. */
  private loss: Refusal | undefined;

  constructor(
    readonly site: Site,
    readonly configuration: () => Configuration,
    /** Whether it may route and run Workers as the owner, or only read and record. */
    private readonly working: boolean,
    private readonly clock: Clock = systemClock,
  ) {
    this.hub = hubOf(site, configuration());
  }

  async call<N extends Name>(name: N, input: Input<N>): Promise<Output<N>> {
    const identified = withCallId(name, input, randomUUID());
    const doubt = `before "${name}" was answered. If that changes anything, it may have been carried out, so look before you repeat it.`;
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const { client } = await this.connect().catch((error: unknown) => {
        throw attempt === 1 ? error : new Refusal(`${messageOf(error)} The connection was lost ${doubt}`);
      });
      try {
        return await client.call(name, identified);
      } catch (error) {
        if (!(error instanceof Disconnected)) throw error;
      }
    }
    throw new Refusal(`The connection to Superagent's host was lost ${MAX_ATTEMPTS} times ${doubt}`);
  }

  /** Sends a message with what its sender sees in the checkout. Messages arrive in the order of these calls. */
  async send(message: Outgoing): Promise<Trigger> {
    parseOrRefuse(MessageText, message.text);
    const sent = this.sending.then(async () => {
      // Without a base the message is still stored, and its ticket takes the snapshot, or reports why it cannot.
      const base = await snapshot(this.site.checkout).catch(() => undefined);
      return this.call("send", { ...message, key: message.key ?? randomUUID(), base });
    });
    this.sending = sent.catch(() => undefined);
    return sent;
  }

  /** How many other processes use this one as their owner. Undefined if it is not the owner. */
  async guests(): Promise<number | undefined> {
    return (await this.connect()).guests?.();
  }

  async close(): Promise<void> {
    await this.sending;
    this.closed = true;
    const link = await this.link?.catch(() => undefined);
    await link?.close();
  }

  private connect(): Promise<Link> {
    if (this.closed) return Promise.reject(new Refusal(SHUTTING_DOWN));
    if (this.loss) return Promise.reject(this.loss);
    this.link ??= this.establish().then(
      (link) => {
        link.client.onChange(this.changes.tell);
        setImmediate(() => this.changes.tell({}));
        return link;
      },
      (error: unknown) => {
        this.link = undefined;
        throw error;
      },
    );
    return this.link;
  }

  private async establish(): Promise<Link> {
    const deadline = Date.now() + PATIENCE_MS;
    if (this.hub) return this.joinHub(this.hub, deadline);
    for (;;) {
      const runtime = await tryToOwn(this.site, this.configuration, this.working, this.clock, (loss) => {
        this.loss = loss;
        this.changes.tell({});
      });
      if (runtime) return { client: runtime.service, guests: runtime.guests, close: () => runtime.close() };
      const notice = await readNotice(this.site);
      const link = notice && (await this.join(notice.address, deadline));
      if (link) return link;
      if (this.closed) throw new Refusal(SHUTTING_DOWN);
      if (Date.now() >= deadline) {
        const who = notice ? `Process ${notice.pid}` : "Another process";
        throw new Refusal(
          `${who} hosts this repository but does not answer. It may be suspended: continue it or end it, then try again.`,
        );
      }
      await setTimeout(POLL_MS);
    }
  }

  /** A standby needs a moment to take over. */
  private async joinHub(hub: Hub, deadline: number): Promise<Link> {
    for (;;) {
      try {
        return this.follow(await attach(hub, this.site.checkout));
      } catch (error) {
        if (error instanceof Refusal || this.closed || Date.now() >= deadline) throw new Refusal(messageOf(error));
      }
      await setTimeout(HUB_POLL_MS);
    }
  }

  private async join(address: string, deadline: number): Promise<Link | undefined> {
    const client = await dial(address);
    if (!client) return undefined;
    const timer = globalThis.setTimeout(() => client.close(), deadline - Date.now());
    try {
      await client.call("status", {});
    } catch (error) {
      client.close();
      if (error instanceof Disconnected) return undefined;
      throw error;
    } finally {
      clearTimeout(timer);
    }
    return this.follow(client);
  }

  private follow(client: SocketClient): Link {
    void client.closed.then(async () => {
      this.link = undefined;
      // If taking over fails, the listeners' next call tries again and learns why.
      await this.connect().catch(() => this.closed || this.changes.tell({}));
    });
    return { client, close: () => client.close() };
  }
}
