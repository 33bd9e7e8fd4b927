import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { systemClock } from "../adapters/clock";
import { snapshotCheckout } from "../adapters/git/checkout";
import { withCallId } from "../api/call-deduplicator";
import type { ApiClient, ChangeNotice, MethodInput, MethodName, MethodOutput } from "../api/methods";
import type { SocketClient } from "../api/transports/api-over-rpc";
import type { HubAccess } from "../api/transports/hub-socket";
import { connectToSocket } from "../api/transports/local-socket";
import type { Configuration } from "../config/configuration";
import type { RepositoryPaths } from "../config/repository-paths";
import { MessageText, type Trigger } from "../domain/messages/trigger";
import { readOwnerFile, tryBecomeOwner } from "../host/owner";
import { getErrorMessage, parseOrThrow, UserError } from "../lib/errors";
import { Listeners } from "../lib/listeners";
import { DisconnectedError } from "../lib/rpc/peer";
import type { Clock } from "../ports/clock";
import { attachToHub, findConfiguredHub } from "./hub";

const CONNECT_TIMEOUT_MS = 15_000;
const OWNER_RETRY_MS = 50;
const HUB_RETRY_MS = 500;
const MAX_ATTEMPTS = 5;
const SHUTTING_DOWN = "Superagent is shutting down. Try again in a moment.";

interface OwnerLink {
  client: ApiClient;
  guests?: () => number;
  close(): Promise<void> | void;
}

export type MessageToSend = Omit<MethodInput<"send">, "key" | "base"> & { key?: string };

/**
 * The API of a repository, wherever its owner is. Unless that is a hub, this process takes its place when there is none
 * or it goes.
 */
export class Connection implements ApiClient {
  private readonly changes = new Listeners<ChangeNotice>();
  readonly onChange = this.changes.add;
  /** As the settings had it when this was made. */
  readonly hub: HubAccess | undefined;
  private link: Promise<OwnerLink> | undefined;
  private sending: Promise<unknown> = Promise.resolve();
  private closed = false;
  /** Set once the store that this process owned has been deleted. */
  private loss: UserError | undefined;

  constructor(
    readonly paths: RepositoryPaths,
    readonly configuration: () => Configuration,
    /** Whether it may route and run Workers as the owner, or only read and record. */
    private readonly working: boolean,
    private readonly clock: Clock = systemClock,
  ) {
    this.hub = findConfiguredHub(paths, configuration());
  }

  async call<N extends MethodName>(name: N, input: MethodInput<N>): Promise<MethodOutput<N>> {
    const identified = withCallId(name, input, randomUUID());
    const doubt = `before "${name}" was answered. If that changes anything, it may have been carried out, so look before you repeat it.`;
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const { client } = await this.connect().catch((error: unknown) => {
        throw attempt === 1 ? error : new UserError(`${getErrorMessage(error)} The connection was lost ${doubt}`);
      });
      try {
        return await client.call(name, identified);
      } catch (error) {
        if (!(error instanceof DisconnectedError)) throw error;
      }
    }
    throw new UserError(`The connection to Superagent's host was lost ${MAX_ATTEMPTS} times ${doubt}`);
  }

  /** Sends a message with what its sender sees in the checkout. Messages arrive in the order of these calls. */
  async send(message: MessageToSend): Promise<Trigger> {
    parseOrThrow(MessageText, message.text);
    const sent = this.sending.then(async () => {
      // Without a base the message is still stored, and its ticket takes the snapshot, or reports why it cannot.
      const base = await snapshotCheckout(this.paths.checkout).catch(() => undefined);
      return this.call("send", { ...message, key: message.key ?? randomUUID(), base });
    });
    this.sending = sent.catch(() => undefined);
    return sent;
  }

  /** How many other processes use this one as their owner. Undefined if it is not the owner. */
  async countOtherClients(): Promise<number | undefined> {
    return (await this.connect()).guests?.();
  }

  async close(): Promise<void> {
    await this.sending;
    this.closed = true;
    const link = await this.link?.catch(() => undefined);
    await link?.close();
  }

  private connect(): Promise<OwnerLink> {
    if (this.closed) return Promise.reject(new UserError(SHUTTING_DOWN));
    if (this.loss) return Promise.reject(this.loss);
    this.link ??= this.establish().then(
      (link) => {
        link.client.onChange(this.changes.emit);
        setImmediate(() => this.changes.emit({}));
        return link;
      },
      (error: unknown) => {
        this.link = undefined;
        throw error;
      },
    );
    return this.link;
  }

  private async establish(): Promise<OwnerLink> {
    const deadline = Date.now() + CONNECT_TIMEOUT_MS;
    if (this.hub) return this.joinHub(this.hub, deadline);
    for (;;) {
      const runtime = await tryBecomeOwner(this.paths, this.configuration, this.working, this.clock, (loss) => {
        this.loss = loss;
        this.changes.emit({});
      });
      if (runtime) return { client: runtime.service, guests: runtime.guests, close: () => runtime.close() };
      const notice = await readOwnerFile(this.paths);
      const link = notice && (await this.join(notice.address, deadline));
      if (link) return link;
      if (this.closed) throw new UserError(SHUTTING_DOWN);
      if (Date.now() >= deadline) {
        const who = notice ? `Process ${notice.pid}` : "Another process";
        throw new UserError(
          `${who} hosts this repository but does not answer. It may be suspended: continue it or end it, then try again.`,
        );
      }
      await setTimeout(OWNER_RETRY_MS);
    }
  }

  /** A standby needs a moment to take over. */
  private async joinHub(hub: HubAccess, deadline: number): Promise<OwnerLink> {
    for (;;) {
      try {
        return this.follow(await attachToHub(hub, this.paths.checkout));
      } catch (error) {
        if (error instanceof UserError || this.closed || Date.now() >= deadline)
          throw new UserError(getErrorMessage(error));
      }
      await setTimeout(HUB_RETRY_MS);
    }
  }

  private async join(address: string, deadline: number): Promise<OwnerLink | undefined> {
    const client = await connectToSocket(address);
    if (!client) return undefined;
    const timer = globalThis.setTimeout(() => client.close(), deadline - Date.now());
    try {
      await client.call("status", {});
    } catch (error) {
      client.close();
      if (error instanceof DisconnectedError) return undefined;
      throw error;
    } finally {
      clearTimeout(timer);
    }
    return this.follow(client);
  }

  private follow(client: SocketClient): OwnerLink {
    void client.closed.then(async () => {
      this.link = undefined;
      // If taking over fails, the listeners' next call tries again and learns why.
      await this.connect().catch(() => this.closed || this.changes.emit({}));
    });
    return { client, close: () => client.close() };
  }
}
