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
import type { MachineReports } from "../../ports/machine";
import type { WorkerRunner } from "../../ports/runner";
import type { Journal, Transaction } from "../../store/journal";
import { recordMachineWaits, tellOfRunaways } from "./machine-reports";
import { dropMetNeeds } from "./needs";
import { holdForUnreadResults } from "./unread-cap";

const MAX_CRASHES = 3;
/** Timers stand still while a laptop sleeps, so the Scheduler checks this often whether the day has ended. */
const DAY_CHECK_MS = 60_000;

/** What the Scheduler asks about a team's devices. */
export interface DeviceFleet {
  /** Returns a reason if no device can take the ticket until a person does something. */
  whyNoDevice(ticket: Ticket): string | undefined;
  findFreeDevice(ticket: Ticket): string | undefined;
  /** Returns a reason if no running ticket can take a step now. Commands that have started go on. */
  whyDelayed(): string | undefined;
}

interface SchedulerDeps {
  journal: Journal;
  runner: WorkerRunner;
  fleet?: DeviceFleet;
  device: { machine?: MachineReports };
  clock: Clock;
  slots: () => number;
  budgets: () => Budgets;
  maxUnreadResults: () => number;
  alert: Alert;
}

/** Starts and ends all runs of Workers. It makes the journal agree with what is running, and then fills free slots. */
export class Scheduler {
  private readonly wakeSignal = new WakeSignal();
  private readonly runs = new Map<string, { stop: AbortController; ended: Promise<void> }>();
  /** The runs whose end is not in the journal yet, each with its error message if it failed. */
  private readonly endedRuns = new Map<string, string | undefined>();
  /** The tickets that a person has stopped while the journal could not be written. */
  private readonly unsavedStops = new Set<string>();

  constructor(private readonly deps: SchedulerDeps) {}

  /** Call this when the number of slots may have changed. */
  readonly wake = this.wakeSignal.notify;

  /** Ends a ticket's run now, and records the stop when the journal can be written. Returns whether it had a run. */
  readonly endRun = async (id: string): Promise<boolean> => {
    const run = this.runs.get(id);
    if (!run && !this.endedRuns.has(id)) return false;
    this.unsavedStops.add(id);
    run?.stop.abort();
    await run?.ended;
    return true;
  };

  /** Schedules until the signal is aborted, and then puts the tickets that run here back in the queue. */
  async run(signal: AbortSignal): Promise<void> {
    const { journal, clock, alert, slots } = this.deps;
    const unsubscribe = journal.onCommit((events) => this.reactToEvents(events));
    const stopListening = this.deps.device.machine?.onChange(this.wake);
    await Promise.all([
      runOnEachWake({ wakeSignal: this.wakeSignal, clock, alert }, signal, () => this.reconcile(slots())),
      this.wakeAtMidnight(signal),
    ]);
    unsubscribe();
    stopListening?.();
    const workersOutliveOwner = !this.deps.runner.measureProgress;
    if (workersOutliveOwner) return;
    for (const { stop } of this.runs.values()) stop.abort();
    await Promise.all([...this.runs.values()].map(({ ended }) => ended));
    // If this cannot be written, the next owner sees a crash and does the same.
    await this.reconcile(0).catch(() => undefined);
  }

  /** Brings the journal up to date with what runs, and starts tickets until `slots` are taken. */
  async reconcile(slots: number): Promise<void> {
    const { journal, runner, fleet } = this.deps;
    const { machine } = this.deps.device;
    const progressAtCrash = new Map<string, number>();
    for (const { id } of journal.view.tickets.withStatus("running")) {
      if (this.runs.has(id) || this.endedRuns.has(id)) continue;
      // A Worker that has outlived the last owner is taken over as it is.
      if (!runner.measureProgress) this.startRun(id);
      // A session that cannot be read fails its own ticket when that runs, and must not hold up the others.
      else progressAtCrash.set(id, await runner.measureProgress(id).catch(() => 0));
    }
    const runaways = machine?.takeRunaways();
    const { savedStops, recordedRuns, started } = await journal.commit((transaction) => {
      const savedStops = [...this.unsavedStops];
      for (const id of savedStops) transaction.emit(...requestStop(transaction.view.tickets.get(id)));
      this.recordEndedRuns(transaction, progressAtCrash);
      this.completeStops(transaction);
      const started = this.startQueuedTickets(transaction, slots);
      if (fleet) recordDelayReason(transaction, fleet.whyDelayed() ?? null);
      if (machine) recordMachineWaits(transaction, machine.listWaits());
      if (runaways) tellOfRunaways(transaction, runaways);
      return { savedStops, recordedRuns: [...this.endedRuns.keys()], started };
    });
    for (const id of savedStops) this.unsavedStops.delete(id);
    for (const id of recordedRuns) this.endedRuns.delete(id);
    for (const id of started) this.startRun(id);
    for (const { id } of journal.view.tickets.stopping()) this.abortRun(id);
  }

  private async wakeAtMidnight(signal: AbortSignal): Promise<void> {
    const { clock } = this.deps;
    while (!signal.aborted) {
      const midnight = getEndOfDay(clock.now());
      await clock.sleep(Math.min(DAY_CHECK_MS, midnight - clock.now()), signal);
      if (clock.now() >= midnight) this.wakeSignal.notify();
    }
  }

  private reactToEvents(events: JournalEvent[]): void {
    for (const event of events) {
      if (event.type === "ticket.stopping") this.abortRun(event.ticket);
      if (event.type === "ticket.addressed") this.deps.runner.wake(event.ticket);
      if (event.type === "finding.raised" && event.finding.ticket) {
        const { ticket, step } = event.finding;
        // A run that ends with no error goes back in the queue, unless its ticket now waits.
        if (step === "nudged") this.deps.runner.wake(ticket);
        else this.abortRun(ticket);
      }
      if (event.type === "erasure.done") for (const id of event.scrubbed) this.abortRun(id);
      if (/^(ticket|need)\./.test(event.type)) this.wakeSignal.notify();
    }
  }

  private recordEndedRuns({ view, emit }: Transaction, progressAtCrash: Map<string, number>): void {
    for (const ticket of view.tickets.runningNotStopping()) {
      if (this.runs.has(ticket.id)) continue;
      const progress = progressAtCrash.get(ticket.id);
      const error = this.endedRuns.get(ticket.id);
      if (progress !== undefined) emit(...requeueOrFailAfterCrash(ticket, progress));
      else emit(...(error === undefined ? moveTicket(ticket, "interrupt") : failTicket(ticket, error)));
    }
  }

  private completeStops({ view, emit }: Transaction): void {
    for (const ticket of view.tickets.stopping()) {
      if (this.runs.has(ticket.id)) continue;
      const text = choosePhrases(ticket.request).stopped(shortId(ticket.id));
      emit(...moveTicket(ticket, "stop"), ...notifyAskers(ticket, { kind: "notice", text }));
    }
  }

  private startQueuedTickets(transaction: Transaction, slots: number): string[] {
    const { view, emit } = transaction;
    const { fleet, budgets, clock, maxUnreadResults } = this.deps;
    // A process with no slots only reads and records, and its budgets may differ from those of the real host.
    if (slots > 0) dropMetNeeds(transaction, budgets(), clock.now());
    const sharedNeed = view.needs.find(needId.model) ?? view.needs.find(needId.dayBudget);
    if (sharedNeed) {
      for (const ticket of view.tickets.withStatus("queued")) emit(...moveTicket(ticket, "block", sharedNeed.text));
      return [];
    }
    blockOrReleaseDependents(transaction);
    unblockWaitingTickets(transaction, fleet);
    if (fleet) blockTicketsWithoutDevice(transaction, fleet);
    const held = slots > 0 ? holdForUnreadResults(transaction, maxUnreadResults()) : new Set();
    const started: string[] = [];
    for (const ticket of view.tickets.readyToStart(fleet ? undefined : slots + held.size)) {
      if (this.runs.size + started.length >= slots) break;
      if (held.has(ticket.id)) continue;
      const device = fleet?.findFreeDevice(ticket);
      if (this.runs.has(ticket.id) || (fleet && !device)) continue;
      if (device && device !== ticket.device) emit({ type: "ticket.placed", ticket: ticket.id, device });
      emit(...moveTicket(ticket, "start"));
      started.push(ticket.id);
    }
    return started;
  }

  private startRun(id: string): void {
    const stop = new AbortController();
    const noteEnd = (errorMessage?: string): void => {
      this.endedRuns.set(id, errorMessage);
      this.runs.delete(id);
      this.wake();
    };
    const noteFailure = (error: unknown): void => noteEnd(stop.signal.aborted ? undefined : getErrorMessage(error));
    this.runs.set(id, { stop, ended: this.deps.runner.run(id, stop.signal).then(() => noteEnd(), noteFailure) });
  }

  private abortRun(id: string): void {
    this.runs.get(id)?.stop.abort();
  }
}

/** Blocks a ticket that must run after another. Once the other is done, its result becomes this ticket's base. */
function blockOrReleaseDependents({ view, emit }: Transaction): void {
  for (const ticket of view.tickets.awaitingAnotherTicket()) {
    const { id, status, base, evidence } = view.tickets.get(ticket.after ?? "");
    if (status === "closed" || (status === "done" && !breaksChecks(evidence))) {
      const hasCommit = status === "done" && base?.kind === "commit" && evidence;
      const newBase = hasCommit ? { ...base, commit: evidence.commit, head: evidence.commit } : null;
      emit({ type: "ticket.released", ticket: ticket.id, base: newBase });
    } else {
      emit(...moveTicket(ticket, "block", choosePhrases(ticket.request).waitsForTicket(shortId(id))));
    }
  }
}

function unblockWaitingTickets({ view, emit }: Transaction, fleet: DeviceFleet | undefined): void {
  for (const ticket of view.tickets.withStatus("waiting"))
    if (!ticket.awaiting && view.needs.holdingUp(ticket).length === 0 && !fleet?.whyNoDevice(ticket))
      emit(...moveTicket(ticket, "unblock"));
}

function blockTicketsWithoutDevice({ view, emit }: Transaction, fleet: DeviceFleet): void {
  for (const ticket of view.tickets.withStatus("queued")) {
    const text = fleet.whyNoDevice(ticket);
    if (text === undefined) continue;
    const notice = ticket.silent ? [] : notifyOwner(ticket, { kind: "notice", text });
    emit(...moveTicket(ticket, "block", text), ...notice);
  }
}

function recordDelayReason({ view, emit }: Transaction, reason: string | null): void {
  for (const { id } of view.tickets.runningWithOtherReason(reason))
    emit({ type: "ticket.delayed", ticket: id, reason });
}

/** A ticket that keeps crashing its host must not be restarted for ever. */
function requeueOrFailAfterCrash(ticket: Ticket, progress: number): JournalEvent[] {
  const count = progress > ticket.crashes.progress ? 1 : ticket.crashes.count + 1;
  if (count >= MAX_CRASHES)
    return failTicket(ticket, `Its host crashed ${count} times in a row while it made no progress.`);
  return [{ type: "ticket.crashed", ticket: ticket.id, count, progress }, ...moveTicket(ticket, "interrupt")];
}
