import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { systemClock } from "../adapters/clock";
import { snapshotCheckout } from "../adapters/git/checkout";
import { withCallId } from "../api/call-deduplicator";
import type { ApiClient, ChangeNotice, MethodInput, MethodName, MethodOutput } from "../api/methods";
import type { SocketClient } from "../api/transports/api-over-rpc";
import { connectToSocket } from "../api/transports/local-socket";
import type { Configuration } from "../config/configuration";
import type { RepositoryPaths } from "../config/repository-paths";
import { MessageText, type Trigger } from "../domain/messages/trigger";
import type { HubAccess } from "../domain/team";
import { type OwnerLink, tryBecomeOwner } from "../host/owner";
import { readOwnerFile } from "../host/owner-socket";
import type { HostRole } from "../host/services";
import { getErrorMessage, parseOrThrow, UserError } from "../lib/errors";
import { Listeners } from "../lib/listeners";
import { DisconnectedError } from "../lib/rpc/peer";
import type { Clock } from "../ports/clock";
import { askBackgroundHostToStop, dismissBackgroundProcess } from "./background/stop";
import { attachToHub, findConfiguredHub } from "./hub";

const CONNECT_TIMEOUT_MS = 15_000;
const OWNER_RETRY_MS = 50;
const HUB_RETRY_MS = 500;
const MAX_ATTEMPTS = 5;
const SHUTTING_DOWN = "Superagent is shutting down. Try again in a moment.";

export type MessageToSend = Omit<MethodInput<"send">, "key" | "base"> & { key?: string };

/**
 * A repository's API, whichever process owns the store. Unless the owner is a hub, this process becomes
 * the owner if there is none, and when the owner ends. A window also replaces an owner that runs in the background.
 */
export class Connection implements ApiClient {
  private readonly changes = new Listeners<ChangeNotice>();
  readonly onChange = this.changes.add;
  /** The hub that the settings named when this connection was made. */
  readonly hub: HubAccess | undefined;
  private link: Promise<OwnerLink> | undefined;
  private lastSend: Promise<unknown> = Promise.resolve();
  private closed = false;
  /** Set once the store that this process owned has been deleted. */
  private storeDeletedError: UserError | undefined;

  constructor(
    readonly paths: RepositoryPaths,
    readonly configuration: () => Configuration,
    /** Whether this process may route and run Workers as the owner, or only read and record. */
    private readonly runsWork: boolean,
    private readonly clock: Clock = systemClock,
    private readonly role: HostRole = { hostKind: "command" },
  ) {
    this.hub = findConfiguredHub(paths, configuration());
  }

  async call<N extends MethodName>(name: N, input: MethodInput<N>): Promise<MethodOutput<N>> {
    const inputWithId = withCallId(name, input, randomUUID());
    const unansweredWarning = `before "${name}" was answered. If that changes anything, it may have been carried out, so look before you repeat it.`;
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const { client } = await this.connect().catch((error: unknown) => {
        throw attempt === 1
          ? error
          : new UserError(`${getErrorMessage(error)} The connection was lost ${unansweredWarning}`);
      });
      try {
        return await client.call(name, inputWithId);
      } catch (error) {
        if (!(error instanceof DisconnectedError)) throw error;
      }
    }
    throw new UserError(`The connection to Superagent's host was lost ${MAX_ATTEMPTS} times ${unansweredWarning}`);
  }

  /** Sends a message with a snapshot of the sender's checkout. Messages arrive in the order of these calls. */
  async send(message: MessageToSend): Promise<Trigger> {
    parseOrThrow(MessageText, message.text);
    const sent = this.lastSend.then(async () => {
      // Without a base the message is still stored, and its ticket takes the snapshot, or reports why it cannot.
      const base = await snapshotCheckout(this.paths.checkout).catch(() => undefined);
      return this.call("send", { ...message, key: message.key ?? randomUUID(), base });
    });
    this.lastSend = sent.catch(() => undefined);
    return sent;
  }

  /** Counts the other processes that are connected to this one. Returns undefined if this process is not the owner. */
  async countOtherClients(): Promise<number | undefined> {
    return (await this.connect()).countClients?.();
  }

  async close(): Promise<void> {
    await this.lastSend;
    this.closed = true;
    const link = await this.link?.catch(() => undefined);
    await link?.close();
  }

  private connect(): Promise<OwnerLink> {
    if (this.closed) return Promise.reject(new UserError(SHUTTING_DOWN));
    if (this.storeDeletedError) return Promise.reject(this.storeDeletedError);
    this.link ??= this.findOwner().then(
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

  private async findOwner(): Promise<OwnerLink> {
    const deadline = Date.now() + CONNECT_TIMEOUT_MS;
    if (this.hub) return this.joinHub(this.hub, deadline);
    const { paths, configuration, runsWork, clock, role } = this;
    const onStoreDeleted = (error: UserError): void => {
      this.storeDeletedError = error;
      this.changes.emit({});
    };
    // A background process that waits behind `serve` has the consent and the settings of an earlier window.
    if (role.hostKind === "window") await dismissBackgroundProcess(paths.store).catch(() => undefined);
    for (;;) {
      const ownLink = await tryBecomeOwner({ paths, configuration, runsWork, clock, role, onStoreDeleted });
      if (ownLink) return ownLink;
      const ownerFile = await readOwnerFile(paths);
      const takesBack = role.hostKind === "window" && ownerFile?.kind === "background";
      if (takesBack) await askBackgroundHostToStop(ownerFile.address);
      const link = ownerFile && !takesBack && (await this.joinOwner(ownerFile.address, deadline));
      if (link) return link;
      if (this.closed) throw new UserError(SHUTTING_DOWN);
      if (Date.now() >= deadline) {
        const who = ownerFile ? `Process ${ownerFile.pid}` : "Another process";
        throw new UserError(
          `${who} hosts this repository but does not answer. It may be suspended: continue it or end it, then try again.`,
        );
      }
      await setTimeout(OWNER_RETRY_MS);
    }
  }

  /** Keeps trying until the deadline, because a standby hub needs a moment to take over. */
  private async joinHub(hub: HubAccess, deadline: number): Promise<OwnerLink> {
    for (;;) {
      try {
        return this.reconnectOnClose(await attachToHub(hub, this.paths.checkout));
      } catch (error) {
        if (error instanceof UserError || this.closed || Date.now() >= deadline)
          throw new UserError(getErrorMessage(error));
      }
      await setTimeout(HUB_RETRY_MS);
    }
  }

  /** Resolves to undefined unless the process at `address` answers a call before the deadline. */
  private async joinOwner(address: string, deadline: number): Promise<OwnerLink | undefined> {
    const client = await connectToSocket(address);
    if (!client) return undefined;
    const timer = globalThis.setTimeout(() => client.close(), deadline - Date.now());
    try {
      await client.call("status", {});
      return this.reconnectOnClose(client);
    } catch (error) {
      client.close();
      if (error instanceof DisconnectedError) return undefined;
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  private reconnectOnClose(client: SocketClient): OwnerLink {
    void client.closed.then(async () => {
      this.link = undefined;
      // If taking over fails, the listeners' next call tries again and learns why.
      await this.connect().catch(() => this.closed || this.changes.emit({}));
    });
    return { client, close: () => client.close() };
  }
}
