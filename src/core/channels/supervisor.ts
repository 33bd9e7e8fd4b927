import { randomBytes } from "node:crypto";
import type { PullRequest } from "../../domain/merging/pull-request";
import type { ChannelHealth } from "../../domain/messages/channel";
import { RemoteChannel } from "../../domain/messages/trigger";
import { UserError } from "../../lib/errors";
import type { Forge } from "../../ports/forge";
import { ChannelConnection, type ChannelConnectionDeps, type ConfiguredChannel } from "./connection";

/** Keeps one line for each channel that the settings have. */
export class ChannelSupervisor {
  private readonly lines = new Map<RemoteChannel, ChannelConnection>();
  private readonly deliveries = new Map<RemoteChannel, Promise<void>>();
  private turn: Promise<unknown> = Promise.resolve();
  private closed = false;

  constructor(
    private readonly parts: ChannelConnectionDeps,
    private readonly wanted: () => ConfiguredChannel[],
  ) {}

  health(): ChannelHealth[] {
    return RemoteChannel.options.flatMap((name) => this.lines.get(name)?.health ?? []);
  }

  /** That forge, or else whichever there is. Undefined if the settings have none; rejects if it is down. */
  async forge(name?: PullRequest["channel"]): Promise<Forge | undefined> {
    await this.turn;
    const wanted = this.wanted().find((one) => (name ? one.name === name : /^git/.test(one.name)));
    const line = wanted && this.lines.get(wanted.name);
    await line?.firstAttempt;
    if (wanted && !line?.forge)
      throw new UserError(line?.health.detail || `The ${wanted.name} channel is still connecting.`);
    return line?.forge;
  }

  /** Takes up changed settings, and tries at once what is down. A channel that starts `afresh` reads nothing old. */
  update(afresh?: RemoteChannel): Promise<void> {
    const updated = this.turn.then(() => this.follow(afresh));
    this.turn = updated.catch(() => undefined);
    return updated;
  }

  close(): Promise<void> {
    this.closed = true;
    return this.update();
  }

  /** A line that has been replaced may still have a post on its way, which the new one must be able to see. */
  private readonly deliver: ChannelConnectionDeps["sendReplies"] = (name, channel, signal) => {
    const delivered = Promise.resolve(this.deliveries.get(name)).then(() =>
      this.parts.sendReplies(name, channel, signal),
    );
    this.deliveries.set(
      name,
      delivered.catch(() => undefined),
    );
    return delivered;
  };

  private async follow(afresh: RemoteChannel | undefined): Promise<void> {
    const wanted = this.closed ? [] : this.wanted();
    for (const [name, line] of this.lines) {
      const same = wanted.some((one) => one.name === name && one.version === line.wanted.version);
      if (same && name !== afresh && line.health.state !== "down") continue;
      await line.stop();
      this.lines.delete(name);
      this.parts.onHealthChange();
    }
    if (wanted.length === 0 && !afresh) return;
    await this.parts.journal.commit((transaction) => {
      if (!transaction.view.install)
        transaction.emit({ type: "install.named", install: randomBytes(6).toString("hex") });
      if (afresh) transaction.emit({ type: "channel.saved", channel: afresh, state: null });
    });
    for (const one of wanted)
      if (!this.lines.has(one.name))
        this.lines.set(one.name, new ChannelConnection({ ...this.parts, sendReplies: this.deliver }, one));
    this.parts.onHealthChange();
  }
}
