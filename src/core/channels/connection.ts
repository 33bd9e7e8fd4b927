import { ChannelCursor, type ChannelHealth, type IncomingMessage } from "../../domain/messages/channel";
import type { RemoteChannel } from "../../domain/messages/trigger";
import { rejectOnAbort } from "../../lib/abort";
import { getErrorMessage } from "../../lib/errors";
import { WakeSignal } from "../../lib/wake-signal";
import { type Channel, type ChannelInbox, getRetryOutlook } from "../../ports/channel";
import type { Clock } from "../../ports/clock";
import type { Forge } from "../../ports/forge";
import type { Journal } from "../../store/journal";
import { createChannelInbox, saveWatchStart } from "./inbox";

/** A channel that hears as things happen catches up this many times less often. It is also the longest backoff. */
const SLOW_POLL_FACTOR = 10;
const RECONNECT_MS = 1000;

export interface ChannelConnectionDeps {
  journal: Journal;
  clock: Clock;
  receiveMessage: (name: RemoteChannel, arrival: IncomingMessage) => Promise<void>;
  /** Sends what is in the channel's outbox. */
  sendReplies: (name: RemoteChannel, channel: Channel, signal: AbortSignal) => Promise<void>;
  /** Rejects if another process on this machine has the connection. */
  lock: (name: string) => Promise<{ close(): Promise<void> }>;
  describeProblem: (text: string) => string;
  onHealthChange: () => void;
}

/** One channel as the settings have it. */
export interface ConfiguredChannel {
  name: RemoteChannel;
  /** The line is made again when this changes. */
  version: string;
  pollMs: number;
  open(signal: AbortSignal): Channel;
}

/** Keeps one channel connected. Hearing, catching up and sending each go on, or back off, by themselves. */
export class ChannelConnection {
  forge: Forge | undefined;
  /** Resolves once the first attempt to connect is over, however it went. */
  readonly firstAttempt: Promise<void>;
  private readonly ended: Promise<void>;
  private readonly stopping = new AbortController();
  private readonly reported = new WakeSignal();
  private readonly problems = new Map<string, string>();
  private account: string | undefined;

  constructor(
    private readonly parts: ChannelConnectionDeps,
    readonly wanted: ConfiguredChannel,
  ) {
    this.firstAttempt = this.reported.wait(this.stopping.signal);
    this.ended = this.keep("connect", () => this.connect());
  }

  get health(): ChannelHealth {
    const [channel, [problem]] = [this.wanted.name, this.problems.values()];
    if (problem !== undefined) return { channel, state: "down", detail: problem };
    return { channel, state: this.account === undefined ? "connecting" : "connected", detail: this.account ?? "" };
  }

  stop(): Promise<void> {
    this.stopping.abort();
    return this.ended;
  }

  private async connect(): Promise<void> {
    const { parts, wanted } = this;
    const { signal } = this.stopping;
    const channel = wanted.open(signal);
    const lock = channel.exclusiveConnection === undefined ? undefined : await parts.lock(channel.exclusiveConnection);
    try {
      const identity = await rejectOnAbort(channel.testConnection(), signal);
      await parts.journal.commit((transaction) => saveWatchStart(transaction, wanted.name, identity));
      this.account = identity.account;
      this.forge = channel.forge;
      this.report("connect", undefined, true);
      await this.work(channel);
    } finally {
      await lock?.close();
    }
  }

  private async work(channel: Channel): Promise<void> {
    const { parts, wanted } = this;
    const { journal } = parts;
    const { signal } = this.stopping;
    const inbox = createChannelInbox(journal.view, wanted.name, (arrival) =>
      parts.receiveMessage(wanted.name, arrival),
    );
    const [stirred, queued] = [new WakeSignal(), new WakeSignal()];
    const unsubscribe = journal.onCommit(
      (events) =>
        events.some(({ type }) => /^(reply\.queued|ticket\.(published|moved))$/.test(type)) && queued.notify(),
    );
    const listen = channel.listen?.bind(channel);
    const stir = (): void => {
      this.report("listen", undefined);
      stirred.notify();
    };
    const interval = channel.pollIntervalMs ?? wanted.pollMs * (listen ? SLOW_POLL_FACTOR : 1);
    await Promise.all([
      listen &&
        this.keep("listen", () => rejectOnAbort(listen(inbox, stir), signal), Math.min(wanted.pollMs, RECONNECT_MS)),
      this.keep("read", () => this.catchUp(channel, inbox), interval, stirred),
      this.keep(
        "send",
        () => rejectOnAbort(parts.sendReplies(wanted.name, channel, signal), signal),
        wanted.pollMs * SLOW_POLL_FACTOR,
        queued,
      ),
    ]);
    unsubscribe();
  }

  private async catchUp(channel: Channel, inbox: ChannelInbox): Promise<void> {
    const { journal } = this.parts;
    const { id, ...state } = journal.view.channels.get(this.wanted.name);
    let problem: string | undefined;
    const reading = channel.catchUp(
      state.cursor,
      inbox,
      (warning) => (problem ??= this.parts.describeProblem(warning)),
    );
    const cursor = ChannelCursor.parse(await rejectOnAbort(reading, this.stopping.signal));
    this.report("places", problem);
    if (JSON.stringify(cursor) !== JSON.stringify(state.cursor))
      await journal.commit((transaction) =>
        transaction.emit({ type: "channel.saved", channel: id, state: { ...state, cursor } }),
      );
  }

  /** Does the work again and again: after a rest or a backoff, either of which the bell cuts short. */
  private async keep(task: string, work: () => Promise<void>, restMs = 0, bell = new WakeSignal()): Promise<void> {
    const { signal } = this.stopping;
    const { clock, describeProblem: describe } = this.parts;
    const running = (): boolean => !signal.aborted;
    for (let failures = 0; running();) {
      try {
        await work();
        failures = 0;
        this.report(task, undefined);
        await bell.waitAtMost(restMs, clock, signal);
      } catch (error) {
        if (running()) this.report(task, describe(getErrorMessage(error)));
        const { retryAfterMs } = getRetryOutlook(error);
        const backoff = Math.min(
          Math.min(this.wanted.pollMs, RECONNECT_MS) * 2 ** failures++,
          this.wanted.pollMs * SLOW_POLL_FACTOR,
        );
        await (retryAfterMs ? clock.sleep(retryAfterMs, signal) : bell.waitAtMost(backoff, clock, signal));
      }
    }
  }

  private report(task: string, problem: string | undefined, anyway = false): void {
    if (this.problems.get(task) === problem && !anyway) return;
    if (problem === undefined) this.problems.delete(task);
    else this.problems.set(task, problem);
    this.reported.notify();
    this.parts.onHealthChange();
  }
}
