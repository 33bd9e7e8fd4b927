import { isSameTarget, type LandingTarget, type QueueEntryStatus } from "../../../../domain/merging/queue";
import type { Need } from "../../../../domain/tickets/need";
import { getErrorMessage } from "../../../../lib/errors";
import { type Alert, runOnEachWake } from "../../../../lib/loops";
import { WakeSignal } from "../../../../lib/wake-signal";
import type { Clock } from "../../../../ports/clock";
import { checkBatch, type CheckBatchDeps } from "./check-batch";
import { CheckoutReminder } from "./checkout-reminder";
import { listLandingNeeds, raiseLandingNeed } from "./needs";
import { findNextWork, isStillQueued, type QueueWork } from "./next-work";
import { sendBack } from "./send-back";
import { settleQueue } from "./settle";
import { listTargets } from "./status";

const RETRY_MS = 20_000;
/** Work that fails is retried for ever, and the person is told once it has failed this often in a row. */
const FAILURES_BEFORE_NEED = 3;

interface MergeQueueDeps extends CheckBatchDeps {
  clock: Clock;
  /** Called when an entry's state changes in a way that the journal does not record. */
  onActivity: () => void;
}

interface RunningWork extends QueueWork {
  target: LandingTarget;
  stop: AbortController;
  ended: Promise<void>;
}

/** Drives the merge queue. It uses no model and no Worker's slot, and runs one batch at a time on each device. */
export class MergeQueue {
  private readonly wakeSignal = new WakeSignal();
  /** The key is the device, which is null on one machine. */
  private readonly running = new Map<string | null, RunningWork>();
  private readonly failures = new Map<string, { text: string; count: number; retryAt: number }>();
  private readonly reminder: CheckoutReminder;
  private timer = new AbortController();
  private hasEntries = true;
  /** The view forgets a need when its ticket moves, though other entries may wait for the same thing. */
  private landingNeeds: Need[] = [];

  constructor(private readonly deps: MergeQueueDeps) {
    this.reminder = new CheckoutReminder(deps.journal);
  }

  /** Returns what the view cannot show of a waiting entry. */
  getActivity(ticket: string): Pick<QueueEntryStatus, "state" | "blocker"> | undefined {
    const failure = this.failures.get(ticket);
    if (failure) return { state: "blocked", blocker: { cause: "device", text: failure.text } };
    const isRunning = [...this.running.values()].some(({ entries }) =>
      entries.some((entry) => entry.ticket === ticket),
    );
    return isRunning ? { state: "checking" } : undefined;
  }

  async run(alert: Alert, signal: AbortSignal): Promise<void> {
    const { journal, clock } = this.deps;
    const unsubscribe = journal.onCommit((events) => {
      this.hasEntries ||= events.some(({ type }) => type === "queue.entered");
      if (this.hasEntries) this.wakeSignal.notify();
    });
    await runOnEachWake({ wakeSignal: this.wakeSignal, clock, alert }, signal, () => this.reconcile());
    unsubscribe();
    this.timer.abort();
    for (const { stop } of this.running.values()) stop.abort();
    await Promise.all([...this.running.values()].map(({ ended }) => ended));
  }

  private async reconcile(): Promise<void> {
    const { journal, clock } = this.deps;
    const { view } = journal;
    for (const ticket of this.failures.keys()) if (!view.mergeQueue.find(ticket)) this.failures.delete(ticket);
    const errors = new Map([...this.failures].map(([ticket, { text }]) => [text, ticket]));
    const hadEntries = await journal.commit((transaction) => {
      settleQueue(transaction, errors, this.landingNeeds);
      this.landingNeeds = listLandingNeeds(view);
      return listTargets(view).length > 0;
    });
    const now = clock.now();
    await this.reminder.raiseDueNeeds(now);
    const targets = listTargets(view);
    this.hasEntries = hadEntries || targets.length > 0;
    for (const work of this.running.values()) if (!isStillQueued(view, work)) work.stop.abort();

    const dueTimes = [...this.failures.values()].map(({ retryAt }) => retryAt);
    dueTimes.push(this.reminder.nextDueAt);
    const isPaused = ({ ticket }: { ticket: string }): boolean =>
      this.running.has(view.tickets.get(ticket).device) || (this.failures.get(ticket)?.retryAt ?? 0) > now;
    for (const target of targets) {
      if ([...this.running.values()].some((work) => isSameTarget(work.target, target))) continue;
      const work = findNextWork(view, target, isPaused);
      if (work && work.startsAt > now) dueTimes.push(work.startsAt);
      else if (work) this.start(target, work);
    }
    this.wakeAfter(Math.min(...dueTimes.filter((time) => time > now)) - now);
  }

  private wakeAfter(ms: number): void {
    this.timer.abort();
    this.timer = new AbortController();
    const { signal } = this.timer;
    if (ms < Infinity) void this.deps.clock.sleep(ms, signal).then(() => signal.aborted || this.wakeSignal.notify());
  }

  private start(target: LandingTarget, work: QueueWork): void {
    const { journal, onActivity } = this.deps;
    const { device } = journal.view.tickets.get(work.ticket);
    const stop = new AbortController();
    const ended = this.perform(work, stop.signal)
      .then(
        () => work.entries.forEach(({ ticket }) => this.failures.delete(ticket)),
        (error: unknown) => (stop.signal.aborted ? undefined : this.noteFailure(work, error)),
      )
      .finally(() => {
        this.running.delete(device);
        this.wakeSignal.notify();
        onActivity();
      });
    this.running.set(device, { ...work, target, stop, ended });
    onActivity();
  }

  private async perform(work: QueueWork, signal: AbortSignal): Promise<void> {
    const { journal, batches } = this.deps;
    if (await batches.hasCommit(work.ticket, work.head))
      return work.kind === "check" ? checkBatch(this.deps, work, signal) : sendBack(journal, work);
    await journal.commit(({ view, emit }) => {
      if (isStillQueued(view, work)) for (const { ticket } of work.entries) emit({ type: "queue.tipMissing", ticket });
    });
  }

  private async noteFailure(work: QueueWork, error: unknown): Promise<void> {
    const { journal, clock } = this.deps;
    const count = (this.failures.get(work.ticket)?.count ?? 0) + 1;
    const text = `The merge queue's checks could not run, and are tried again. ${getErrorMessage(error)}`;
    for (const { ticket } of work.entries) this.failures.set(ticket, { text, count, retryAt: clock.now() + RETRY_MS });
    if (count !== FAILURES_BEFORE_NEED) return;
    // If the journal cannot be written, the alert about that tells the person.
    await journal
      .commit(({ view, emit }) => isStillQueued(view, work) && emit(...raiseLandingNeed(view, work.ticket, text)))
      .catch(() => undefined);
  }
}
