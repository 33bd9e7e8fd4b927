import type { JournalEvent } from "../../domain/event";
import { choosePhrases } from "../../domain/replies/phrases";
import { type Budgets, getEndOfDay } from "../../domain/tickets/budget";
import { needId } from "../../domain/tickets/need";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { failTicket, moveTicket, notifyAskers, notifyOwner, requestStop } from "../../domain/tickets/ticket-events";
import { breaksChecks } from "../../domain/verification/evidence";
import { getErrorMessage } from "../../lib/errors";
import { type Alert, runOnEachWake } from "../../lib/loops";
import { WakeSignal } from "../../lib/wake-signal";
import type { Clock } from "../../ports/clock";
import type { WorkerRunner } from "../../ports/runner";
import type { Journal, Transaction } from "../../store/journal";
import { dropMetNeeds } from "./needs";

const MAX_CRASHES = 3;

/** Timers stand still while a laptop sleeps, so the end of the day is looked for this often. */
const DAY_CHECK_MS = 60_000;

/** A team's devices. */
export interface DeviceFleet {
  /** Why no device can take the ticket until a person does something. */
  whyNoDevice(ticket: Ticket): string | undefined;
  /** The device on which it can start now. */
  findFreeDevice(ticket: Ticket): string | undefined;
  /** Why no running ticket can take a step now. Their commands go on. */
  whyDelayed(): string | undefined;
}

export interface SchedulerDeps {
  journal: Journal;
  runner: WorkerRunner;
  fleet?: DeviceFleet;
  clock: Clock;
  slots: () => number;
  budgets: () => Budgets;
  alert: Alert;
}

/** The one writer of who runs. It first makes the journal agree with what is running, and then fills free slots. */
export class Scheduler {
  private readonly bell = new WakeSignal();
  private readonly active = new Map<string, { stop: AbortController; ended: Promise<void> }>();
  /** How each run of this process ended that the journal has not heard of: an error's message, or undefined. */
  private readonly endings = new Map<string, string | undefined>();
  /** The tickets that a person has stopped while the journal could not be written. */
  private readonly unsavedStops = new Set<string>();

  constructor(private readonly parts: SchedulerDeps) {}

  /** Call this when the number of slots may have changed. */
  readonly wake = this.bell.notify;

  /** Ends a ticket's run now, and records the stop when the journal can be written. Returns whether it had a run. */
  readonly endRun = async (id: string): Promise<boolean> => {
    const run = this.active.get(id);
    if (!run && !this.endings.has(id)) return false;
    this.unsavedStops.add(id);
    run?.stop.abort();
    await run?.ended;
    return true;
  };

  /** Schedules until the signal is aborted, and then puts the tickets that run here back in the queue. */
  async run(signal: AbortSignal): Promise<void> {
    const { journal, clock, alert, slots } = this.parts;
    const unsubscribe = journal.onCommit((events) => this.notice(events));
    await Promise.all([
      runOnEachWake({ bell: this.bell, clock, alert }, signal, () => this.reconcile(slots())),
      this.wakeAtMidnight(signal),
    ]);
    unsubscribe();
    if (!this.parts.runner.measureProgress) return;
    for (const { stop } of this.active.values()) stop.abort();
    await Promise.all([...this.active.values()].map(({ ended }) => ended));
    // If this cannot be written, the next owner sees a crash and does the same.
    await this.reconcile(0).catch(() => undefined);
  }

  /** Brings the journal up to date with what runs, and starts tickets until `slots` are taken. */
  async reconcile(slots: number): Promise<void> {
    const { journal, runner, fleet } = this.parts;
    const crashed = new Map<string, number>();
    for (const { id } of journal.view.tickets.withStatus("running")) {
      if (this.active.has(id) || this.endings.has(id)) continue;
      // A Worker that has outlived the last owner is taken over as it is.
      if (!runner.measureProgress) this.launch(id);
      // A session that cannot be read fails its own ticket when that runs, and must not hold up the others.
      else crashed.set(id, await runner.measureProgress(id).catch(() => 0));
    }
    const { stops, settled, started } = await journal.commit((transaction) => {
      const stops = [...this.unsavedStops];
      for (const id of stops) transaction.emit(...requestStop(transaction.view.tickets.get(id)));
      this.settleRuns(transaction, crashed);
      this.completeStops(transaction);
      const started = this.dispatch(transaction, slots);
      if (fleet) recordDelayReason(transaction, fleet.whyDelayed() ?? null);
      return { stops, settled: [...this.endings.keys()], started };
    });
    for (const id of stops) this.unsavedStops.delete(id);
    for (const id of settled) this.endings.delete(id);
    for (const id of started) this.launch(id);
    for (const { id } of journal.view.tickets.stopping()) this.active.get(id)?.stop.abort();
  }

  private async wakeAtMidnight(signal: AbortSignal): Promise<void> {
    const { clock } = this.parts;
    while (!signal.aborted) {
      const midnight = getEndOfDay(clock.now());
      await clock.sleep(Math.min(DAY_CHECK_MS, midnight - clock.now()), signal);
      if (clock.now() >= midnight) this.bell.notify();
    }
  }

  private notice(events: JournalEvent[]): void {
    for (const event of events) {
      if (event.type === "ticket.stopping") this.active.get(event.ticket)?.stop.abort();
      if (event.type === "ticket.addressed") this.parts.runner.wake(event.ticket);
      if (event.type === "finding.raised" && event.finding.ticket) {
        const { ticket, step } = event.finding;
        // A run that ends with no error goes back in the queue, unless its ticket now waits.
        if (step === "nudged") this.parts.runner.wake(ticket);
        else this.active.get(ticket)?.stop.abort();
      }
      if (event.type === "erasure.done") for (const id of event.scrubbed) this.active.get(id)?.stop.abort();
      if (/^(ticket|need)\./.test(event.type)) this.bell.notify();
    }
  }

  private settleRuns(transaction: Transaction, crashed: Map<string, number>): void {
    for (const ticket of transaction.view.tickets.runningNotStopping()) {
      if (this.active.has(ticket.id)) continue;
      const progress = crashed.get(ticket.id);
      const error = this.endings.get(ticket.id);
      if (progress !== undefined) transaction.emit(...requeueOrFailAfterCrash(ticket, progress));
      else transaction.emit(...(error === undefined ? moveTicket(ticket, "interrupt") : failTicket(ticket, error)));
    }
  }

  private completeStops(transaction: Transaction): void {
    for (const ticket of transaction.view.tickets.stopping()) {
      if (this.active.has(ticket.id)) continue;
      const text = choosePhrases(ticket.request).stopped(shortId(ticket.id));
      transaction.emit(...moveTicket(ticket, "stop"), ...notifyAskers(ticket, { kind: "notice", text }));
    }
  }

  private dispatch(transaction: Transaction, slots: number): string[] {
    const { view } = transaction;
    const { fleet } = this.parts;
    // A process that only reads and records may have other settings than the host.
    if (slots > 0) dropMetNeeds(transaction, this.parts.budgets(), this.parts.clock.now());
    const common = view.needs.find(needId.model) ?? view.needs.find(needId.dayBudget);
    if (common) {
      for (const ticket of view.tickets.withStatus("queued"))
        transaction.emit(...moveTicket(ticket, "block", common.text));
      return [];
    }
    blockOrReleaseDependents(transaction);
    for (const ticket of view.tickets.withStatus("waiting")) {
      if (!ticket.awaiting && view.needs.holdingUp(ticket).length === 0 && !fleet?.whyNoDevice(ticket))
        transaction.emit(...moveTicket(ticket, "unblock"));
    }
    if (fleet) blockTicketsWithoutDevice(transaction, fleet);
    const started: string[] = [];
    for (const ticket of view.tickets.readyToStart(fleet ? undefined : slots)) {
      if (this.active.size + started.length >= slots) break;
      const device = fleet?.findFreeDevice(ticket);
      if (this.active.has(ticket.id) || (fleet && !device)) continue;
      if (device && device !== ticket.device) transaction.emit({ type: "ticket.placed", ticket: ticket.id, device });
      transaction.emit(...moveTicket(ticket, "start"));
      started.push(ticket.id);
    }
    return started;
  }

  private launch(id: string): void {
    const stop = new AbortController();
    const ended = this.parts.runner
      .run(id, stop.signal)
      .then(
        () => undefined,
        (error: unknown) => (stop.signal.aborted ? undefined : getErrorMessage(error)),
      )
      .then((ending) => {
        this.endings.set(id, ending);
        this.active.delete(id);
        this.bell.notify();
      });
    this.active.set(id, { stop, ended });
  }
}

/** Makes tickets wait for those that they come after, and gives them their base when those are done. */
function blockOrReleaseDependents(transaction: Transaction): void {
  const { view } = transaction;
  for (const ticket of view.tickets.awaitingAnotherTicket()) {
    const { id, status, base, evidence } = view.tickets.get(ticket.after ?? "");
    if (status === "closed" || (status === "done" && !breaksChecks(evidence))) {
      const result = status === "done" && base?.kind === "commit" && evidence;
      const start = result ? { ...base, commit: evidence.commit, head: evidence.commit } : null;
      transaction.emit({ type: "ticket.released", ticket: ticket.id, base: start });
    } else {
      transaction.emit(...moveTicket(ticket, "block", choosePhrases(ticket.request).waitsForTicket(shortId(id))));
    }
  }
}

function blockTicketsWithoutDevice(transaction: Transaction, fleet: DeviceFleet): void {
  for (const ticket of transaction.view.tickets.withStatus("queued")) {
    const text = fleet.whyNoDevice(ticket);
    if (text === undefined) continue;
    const notice = ticket.silent ? [] : notifyOwner(ticket, { kind: "notice", text });
    transaction.emit(...moveTicket(ticket, "block", text), ...notice);
  }
}

function recordDelayReason(transaction: Transaction, reason: string | null): void {
  for (const { id } of transaction.view.tickets.runningWithOtherReason(reason))
    transaction.emit({ type: "ticket.delayed", ticket: id, reason });
}

/** A ticket that keeps bringing its host down must not do so for ever. */
function requeueOrFailAfterCrash(ticket: Ticket, progress: number): JournalEvent[] {
  const count = progress > ticket.crashes.progress ? 1 : ticket.crashes.count + 1;
  if (count >= MAX_CRASHES)
    return failTicket(ticket, `Its host crashed ${count} times in a row while it made no progress.`);
  return [{ type: "ticket.crashed", ticket: ticket.id, count, progress }, ...moveTicket(ticket, "interrupt")];
}
