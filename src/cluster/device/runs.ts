import { setMaxListeners } from "node:events";
import { maskSessionEntry } from "../../core/worker/session";
import { type DeviceCall, type PreparedWorktree, SET_UP_JOB } from "../../domain/sessions/device-call";
import type { SessionEntry } from "../../domain/sessions/entry";
import { UserError } from "../../lib/errors";
import { memoizeAsync } from "../../lib/memoize";
import { DisconnectedError } from "../../lib/rpc/peer";
import type { Device } from "../../ports/device";
import type { deviceToHub, RunAssignment } from "../protocol";
import type { RpcCaller } from "../rpc";
import { type DeviceActivities, RUN_IS_OVER, type RunRef, type SessionRef, WORKER_KEY } from "../workflow-contract";

export interface DeviceRunsDeps {
  callHub: RpcCaller<typeof deviceToHub>;
  device: Pick<Device, "isJobRunning" | "waitForJobEnd" | "endJobs">;
  prepare: (ticket: string, assignment: RunAssignment, signal: AbortSignal) => Promise<PreparedWorktree>;
  /** Runs a call under this device's own rules about approvals. */
  run: Device["run"];
  secrets: () => string[];
}

interface DeviceSession {
  stop: AbortController;
  /** Aborted when this session or its whole run is stopped. */
  signal: AbortSignal;
  jobs: Set<string>;
  /** The outcomes of calls, by their position in the session, kept until the hub has recorded them. */
  outcomes: Map<number, Promise<SessionEntry[] | undefined>>;
}

interface DeviceRun {
  run: number;
  stop: AbortController;
  sessions: Map<string, DeviceSession>;
  /** The work that must end before another run can use the worktree. */
  pendingWork: Set<Promise<unknown>>;
  beginSession: (key: string) => Promise<void>;
  ending?: Promise<void>;
}

/**
 * The runs on this device. Temporal repeats activities, but no call may run twice. So a repeated attempt waits for the
 * first attempt's outcome, and a restarted process refuses every run that it does not remember. The ticket's next run
 * then tells the Worker that the outcome is unknown.
 */
export class DeviceRuns implements DeviceActivities {
  private readonly runsByTicket = new Map<string, DeviceRun>();

  constructor(private readonly deps: DeviceRunsDeps) {}

  async begin(ref: SessionRef): Promise<void> {
    const { ticket, run, agent } = ref;
    if (agent) return this.requireRun(ref).beginSession(agent);
    const assignment = await this.deps.callHub("assignment", { ticket, run });
    const earlier = this.runsByTicket.get(ticket);
    if (earlier && (earlier.run !== run || earlier.ending)) await this.endRun(ticket, earlier);
    if (!this.runsByTicket.has(ticket)) this.runsByTicket.set(ticket, this.startRun(ref, assignment));
    return this.requireRun(ref).beginSession(WORKER_KEY);
  }

  async perform(ref: SessionRef, position: number): Promise<string[]> {
    const session = this.requireSession(ref);
    const outcome = session.outcomes.get(position) ?? this.fetchAndRunCalls(ref, position);
    session.outcomes.set(position, outcome);
    const entries = await outcome.catch((error: unknown) => {
      if (error instanceof DisconnectedError) session.outcomes.delete(position);
      throw session.signal.aborted ? new UserError(RUN_IS_OVER) : error;
    });
    if (entries) await this.deps.callHub("record", { ...ref, position, entries });
    session.outcomes.delete(position);
    return this.listRunningJobs(ref, session);
  }

  async jobEnd(ref: SessionRef, jobs: string[]): Promise<string[]> {
    this.requireSession(ref);
    await Promise.race(jobs.map((job) => this.deps.device.waitForJobEnd(ref.ticket, job)));
    return this.listRunningJobs(ref, this.requireSession(ref));
  }

  async end({ ticket, run, agent }: SessionRef): Promise<void> {
    const active = this.runsByTicket.get(ticket);
    if (active?.run !== run) return;
    if (!agent) return this.endRun(ticket, active);
    const session = active.sessions.get(agent);
    session?.stop.abort();
    for (const job of session?.jobs ?? []) {
      if (job !== SET_UP_JOB && this.deps.device.isJobRunning(ticket, job))
        await this.deps.run(ticket, { op: "stop", job, offset: 0 }, new AbortController().signal);
    }
  }

  async endAllExcept(kept: RunRef[]): Promise<void> {
    const isKept = (id: string, run: number): boolean => kept.some((ref) => ref.ticket === id && ref.run === run);
    const others = [...this.runsByTicket].filter(([ticket, { run }]) => !isKept(ticket, run));
    await Promise.all(others.map(([ticket, active]) => this.endRun(ticket, active)));
  }

  private startRun({ ticket, run }: RunRef, assignment: RunAssignment): DeviceRun {
    const stop = new AbortController();
    const preparing = this.deps.prepare(ticket, assignment, stop.signal);
    const sessions = new Map<string, DeviceSession>();
    const beginSession = memoizeAsync(async (key) => {
      const preparation = await preparing.catch((error: unknown) => {
        throw stop.signal.aborted ? new UserError(RUN_IS_OVER) : error;
      });
      await this.deps.callHub("begun", { ticket, run, agent: key || undefined, preparation });
      const stopSession = new AbortController();
      const signal = AbortSignal.any([stop.signal, stopSession.signal]);
      // Any number of calls can run at once, and each listens to this signal.
      setMaxListeners(0, signal);
      sessions.set(key, { stop: stopSession, signal, jobs: new Set(), outcomes: new Map() });
    });
    return { run, stop, sessions, pendingWork: new Set([preparing]), beginSession };
  }

  private async fetchAndRunCalls(ref: SessionRef, position: number): Promise<SessionEntry[] | undefined> {
    const { pendingWork } = this.requireRun(ref);
    const { signal, jobs } = this.requireSession(ref);
    const calls = await this.deps.callHub("calls", { ...ref, position });
    signal.throwIfAborted();
    const runCall = async (call: DeviceCall): Promise<SessionEntry> => {
      if (call.op === "start") jobs.add(call.job);
      const running = this.deps.run(ref.ticket, call, signal);
      pendingWork.add(running);
      return maskSessionEntry(await running.finally(() => pendingWork.delete(running)), this.deps.secrets());
    };
    return calls && Promise.all(calls.map(runCall));
  }

  private endRun(ticket: string, active: DeviceRun): Promise<void> {
    active.stop.abort();
    return (active.ending ??= Promise.allSettled(active.pendingWork)
      .then(() => this.deps.device.endJobs(ticket))
      .finally(() => this.runsByTicket.delete(ticket)));
  }

  private listRunningJobs({ ticket }: SessionRef, { jobs }: DeviceSession): string[] {
    return [...jobs].filter((job) => this.deps.device.isJobRunning(ticket, job));
  }

  private requireRun({ ticket, run }: RunRef): DeviceRun {
    const active = this.runsByTicket.get(ticket);
    if (active?.run !== run || active.ending) throw new UserError(RUN_IS_OVER);
    return active;
  }

  private requireSession(ref: SessionRef): DeviceSession {
    const session = this.requireRun(ref).sessions.get(ref.agent ?? WORKER_KEY);
    if (!session) throw new UserError(RUN_IS_OVER);
    return session;
  }
}
