import { randomBytes } from "node:crypto";
import type { PullRequest } from "../../domain/merging/pull-request";
import type { ChannelHealth } from "../../domain/messages/channel";
import { RemoteChannel } from "../../domain/messages/trigger";
import { UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import type { Forge } from "../../ports/forge";
import { ChannelConnection, type ChannelConnectionDeps, type ConfiguredChannel } from "./connection";

/** Keeps one connection for each channel that the settings have. */
export class ChannelSupervisor {
  private readonly connections = new Map<RemoteChannel, ChannelConnection>();
  private readonly sendLocks: Partial<Record<RemoteChannel, ReturnType<typeof createMutex>>> = {};
  private lastUpdate: Promise<unknown> = Promise.resolve();
  private closed = false;

  constructor(
    private readonly deps: ChannelConnectionDeps,
    private readonly configuredChannels: () => ConfiguredChannel[],
  ) {}

  health(): ChannelHealth[] {
    return RemoteChannel.options.flatMap((name) => this.connections.get(name)?.health ?? []);
  }

  /** Returns the named forge, or else the first one, or undefined if the settings have none. Rejects if it is down. */
  async getForge(wanted?: PullRequest["channel"]): Promise<Forge | undefined> {
    await this.lastUpdate;
    const config = this.configuredChannels().find(({ name }) => (wanted ? name === wanted : /^git/.test(name)));
    if (!config) return undefined;
    const connection = this.connections.get(config.name);
    await connection?.firstAttempt;
    if (connection?.forge) return connection.forge;
    throw new UserError(connection?.health.detail || `The ${config.name} channel is still connecting.`);
  }

  /** Follows changed settings, and retries the channels that are down. `channelToReset` forgets how far it has read. */
  update(channelToReset?: RemoteChannel): Promise<void> {
    const updated = this.lastUpdate.then(() => this.applySettings(channelToReset));
    this.lastUpdate = updated.catch(() => undefined);
    return updated;
  }

  close(): Promise<void> {
    this.closed = true;
    return this.update();
  }

  private async applySettings(channelToReset: RemoteChannel | undefined): Promise<void> {
    const { deps, connections } = this;
    const configs = this.closed ? [] : this.configuredChannels();
    for (const [name, connection] of connections) {
      const isUnchanged = configs.some(
        (config) => config.name === name && config.version === connection.config.version,
      );
      if (isUnchanged && name !== channelToReset && connection.health.state !== "down") continue;
      await connection.stop();
      connections.delete(name);
      deps.onHealthChange();
    }
    if (configs.length === 0 && !channelToReset) return;
    await deps.journal.commit(({ view, emit }) => {
      if (!view.install) emit({ type: "install.named", install: randomBytes(6).toString("hex") });
      if (channelToReset) emit({ type: "channel.saved", channel: channelToReset, state: null });
    });
    // A replaced connection may still be posting a reply. The new one waits for that, so that it can see the post.
    const sendReplies: typeof deps.sendReplies = (name, channel, signal) => {
      const withLock = (this.sendLocks[name] ??= createMutex());
      return withLock(() => deps.sendReplies(name, channel, signal));
    };
    for (const config of configs.filter(({ name }) => !connections.has(name)))
      connections.set(config.name, new ChannelConnection({ ...deps, sendReplies }, config));
    deps.onHealthChange();
  }
}
