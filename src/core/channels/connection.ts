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

/** A channel that gets live events polls this many times less often. That slow interval is also the longest backoff. */
const SLOW_POLL_FACTOR = 10;
const RECONNECT_MS = 1000;

export interface ChannelConnectionDeps {
  journal: Journal;
  clock: Clock;
  receiveMessage: (name: RemoteChannel, message: IncomingMessage) => Promise<void>;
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
  /** The connection is made again when the version changes. */
  version: string;
  pollMs: number;
  open(signal: AbortSignal): Channel;
}

/** Keeps one channel connected. Listening, catching up and sending each repeat, and back off, independently. */
export class ChannelConnection {
  forge: Forge | undefined;
  /** Resolves once the first attempt to connect is over, however it went. */
  readonly firstAttempt: Promise<void>;
  private readonly ended: Promise<void>;
  private readonly stopping = new AbortController();
  private readonly healthReported = new WakeSignal();
  private readonly problemByTask = new Map<string, string>();
  private account: string | undefined;

  constructor(
    private readonly deps: ChannelConnectionDeps,
    readonly config: ConfiguredChannel,
  ) {
    this.firstAttempt = this.healthReported.wait(this.stopping.signal);
    this.ended = this.repeat("connect", () => this.connect());
  }

  get health(): ChannelHealth {
    const [channel, [problem]] = [this.config.name, this.problemByTask.values()];
    if (problem !== undefined) return { channel, state: "down", detail: problem };
    return { channel, state: this.account === undefined ? "connecting" : "connected", detail: this.account ?? "" };
  }

  stop(): Promise<void> {
    this.stopping.abort();
    return this.ended;
  }

  private async connect(): Promise<void> {
    const { deps, config } = this;
    const { signal } = this.stopping;
    const channel = config.open(signal);
    const lock = channel.exclusiveConnection === undefined ? undefined : await deps.lock(channel.exclusiveConnection);
    try {
      const identity = await rejectOnAbort(channel.testConnection(), signal);
      await deps.journal.commit((transaction) => saveWatchStart(transaction, config.name, identity));
      this.account = identity.account;
      this.forge = channel.forge;
      this.reportHealth("connect", undefined, true);
      await this.runTasks(channel);
    } finally {
      await lock?.close();
    }
  }

  private async runTasks(channel: Channel): Promise<void> {
    const { deps, config } = this;
    const { name, pollMs } = config;
    const { signal } = this.stopping;
    const inbox = createChannelInbox(deps.journal.view, name, (message) => deps.receiveMessage(name, message));
    const [catchUpRequested, replyQueued] = [new WakeSignal(), new WakeSignal()];
    const unsubscribe = deps.journal.onCommit((events) => {
      if (events.some(({ type }) => /^(reply\.queued|ticket\.(published|moved))$/.test(type))) replyQueued.notify();
    });
    const listen = channel.listen?.bind(channel);
    const requestCatchUp = (): void => {
      this.reportHealth("listen", undefined);
      catchUpRequested.notify();
    };
    const catchUpMs = channel.pollIntervalMs ?? pollMs * (listen ? SLOW_POLL_FACTOR : 1);
    const reconnectMs = Math.min(pollMs, RECONNECT_MS);
    const send = (): Promise<void> => rejectOnAbort(deps.sendReplies(name, channel, signal), signal);
    await Promise.all([
      listen && this.repeat("listen", () => rejectOnAbort(listen(inbox, requestCatchUp), signal), reconnectMs),
      this.repeat("read", () => this.catchUp(channel, inbox), catchUpMs, catchUpRequested),
      this.repeat("send", send, pollMs * SLOW_POLL_FACTOR, replyQueued),
    ]);
    unsubscribe();
  }

  private async catchUp(channel: Channel, inbox: ChannelInbox): Promise<void> {
    const { journal, describeProblem } = this.deps;
    const { id, ...state } = journal.view.channels.get(this.config.name);
    let problem: string | undefined;
    const reading = channel.catchUp(state.cursor, inbox, (warning) => (problem ??= describeProblem(warning)));
    const cursor = ChannelCursor.parse(await rejectOnAbort(reading, this.stopping.signal));
    this.reportHealth("places", problem);
    if (JSON.stringify(cursor) !== JSON.stringify(state.cursor))
      await journal.commit(({ emit }) => emit({ type: "channel.saved", channel: id, state: { ...state, cursor } }));
  }

  /** Repeats the work after a pause, or after a backoff if it failed. `wake` cuts either wait short. */
  private async repeat(task: string, work: () => Promise<void>, pauseMs = 0, wake = new WakeSignal()): Promise<void> {
    const { signal } = this.stopping;
    const { clock, describeProblem } = this.deps;
    const isRunning = (): boolean => !signal.aborted;
    for (let failures = 0; isRunning();) {
      try {
        await work();
        failures = 0;
        this.reportHealth(task, undefined);
        await wake.waitAtMost(pauseMs, clock, signal);
      } catch (error) {
        if (isRunning()) this.reportHealth(task, describeProblem(getErrorMessage(error)));
        const { retryAfterMs } = getRetryOutlook(error);
        const { pollMs } = this.config;
        const backoffMs = Math.min(Math.min(pollMs, RECONNECT_MS) * 2 ** failures++, pollMs * SLOW_POLL_FACTOR);
        await (retryAfterMs ? clock.sleep(retryAfterMs, signal) : wake.waitAtMost(backoffMs, clock, signal));
      }
    }
  }

  private reportHealth(task: string, problem: string | undefined, force = false): void {
    if (this.problemByTask.get(task) === problem && !force) return;
    if (problem === undefined) this.problemByTask.delete(task);
    else this.problemByTask.set(task, problem);
    this.healthReported.notify();
    this.deps.onHealthChange();
  }
}
