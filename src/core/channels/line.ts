import { Bell } from "../../domain/bell";
import { type Arrival, type Channel, Cursor, type Health, type Inbox, outlookOf } from "../../domain/channel";
import type { Clock } from "../../domain/clock";
import type { Forge } from "../../domain/forge";
import { orAbort } from "../../domain/loop";
import { messageOf } from "../../domain/refusal";
import type { RemoteChannel } from "../../domain/trigger";
import type { Journal } from "../../store/journal";
import { begin, inboxOf } from "./inbox";

/** A channel that hears as things happen catches up this many times less often. It is also the longest backoff. */
const SLOW = 10;
const RECONNECT_MS = 1000;

export interface LineParts {
  journal: Journal;
  clock: Clock;
  admit: (name: RemoteChannel, arrival: Arrival) => Promise<void>;
  /** Sends what is in the channel's outbox. */
  deliver: (name: RemoteChannel, channel: Channel, signal: AbortSignal) => Promise<void>;
  /** Rejects if another process on this machine has the connection. */
  lock: (name: string) => Promise<{ close(): Promise<void> }>;
  describe: (text: string) => string;
  changed: () => void;
}

/** One channel as the settings have it. */
export interface Wanted {
  name: RemoteChannel;
  /** The line is made again when this changes. */
  version: string;
  pollMs: number;
  open(signal: AbortSignal): Channel;
}

/** Keeps one channel connected. Hearing, catching up and sending each go on, or back off, by themselves. */
export class Line {
  forge: Forge | undefined;
  /** Resolves once the first attempt to connect is over, however it went. */
  readonly tried: Promise<void>;
  private readonly ended: Promise<void>;
  private readonly stopping = new AbortController();
  private readonly reported = new Bell();
  private readonly problems = new Map<string, string>();
  private account: string | undefined;

  constructor(
    private readonly parts: LineParts,
    readonly wanted: Wanted,
  ) {
    this.tried = this.reported.wait(this.stopping.signal);
    this.ended = this.keep("connect", () => this.connect());
  }

  get health(): Health {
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
    const lock = channel.exclusive === undefined ? undefined : await parts.lock(channel.exclusive);
    try {
      const identity = await orAbort(channel.check(), signal);
      await parts.journal.commit((transaction) => begin(transaction, wanted.name, identity));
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
    const inbox = inboxOf(journal.view, wanted.name, (arrival) => parts.admit(wanted.name, arrival));
    const [stirred, queued] = [new Bell(), new Bell()];
    const unsubscribe = journal.onCommit(
      (events) => events.some(({ type }) => /^(reply\.queued|ticket\.(published|moved))$/.test(type)) && queued.ring(),
    );
    const listen = channel.listen?.bind(channel);
    const stir = (): void => {
      this.report("listen", undefined);
      stirred.ring();
    };
    const interval = channel.restMs ?? wanted.pollMs * (listen ? SLOW : 1);
    await Promise.all([
      listen && this.keep("listen", () => orAbort(listen(inbox, stir), signal), Math.min(wanted.pollMs, RECONNECT_MS)),
      this.keep("read", () => this.catchUp(channel, inbox), interval, stirred),
      this.keep(
        "send",
        () => orAbort(parts.deliver(wanted.name, channel, signal), signal),
        wanted.pollMs * SLOW,
        queued,
      ),
    ]);
    unsubscribe();
  }

  private async catchUp(channel: Channel, inbox: Inbox): Promise<void> {
    const { journal } = this.parts;
    const { id, ...state } = journal.view.channels.get(this.wanted.name);
    let problem: string | undefined;
    const reading = channel.catchUp(state.cursor, inbox, (warning) => (problem ??= this.parts.describe(warning)));
    const cursor = Cursor.parse(await orAbort(reading, this.stopping.signal));
    this.report("places", problem);
    if (JSON.stringify(cursor) !== JSON.stringify(state.cursor))
      await journal.commit((transaction) =>
        transaction.emit({ type: "channel.saved", channel: id, state: { ...state, cursor } }),
      );
  }

  /** Does the work again and again: after a rest or a backoff, either of which the bell cuts short. */
  private async keep(task: string, work: () => Promise<void>, restMs = 0, bell = new Bell()): Promise<void> {
    const { signal } = this.stopping;
    const { clock, describe } = this.parts;
    const running = (): boolean => !signal.aborted;
    for (let failures = 0; running();) {
      try {
        await work();
        failures = 0;
        this.report(task, undefined);
        await bell.waitAtMost(restMs, clock, signal);
      } catch (error) {
        if (running()) this.report(task, describe(messageOf(error)));
        const { retryAfterMs } = outlookOf(error);
        const backoff = Math.min(
          Math.min(this.wanted.pollMs, RECONNECT_MS) * 2 ** failures++,
          this.wanted.pollMs * SLOW,
        );
        await (retryAfterMs ? clock.sleep(retryAfterMs, signal) : bell.waitAtMost(backoff, clock, signal));
      }
    }
  }

  private report(task: string, problem: string | undefined, anyway = false): void {
    if (this.problems.get(task) === problem && !anyway) return;
    if (problem === undefined) this.problems.delete(task);
    else this.problems.set(task, problem);
    this.reported.ring();
    this.parts.changed();
  }
}
