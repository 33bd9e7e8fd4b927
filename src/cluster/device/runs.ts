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
import { type DeviceActivities, RUN_IS_OVER, type RunRef, type SessionRef } from "../workflow-contract";

export interface DeviceRunsDeps {
  callHub: RpcCaller<typeof deviceToHub>;
  device: Pick<Device, "isJobRunning" | "waitForJobEnd" | "endJobs">;
  prepare: (ticket: string, assignment: RunAssignment, signal: AbortSignal) => Promise<PreparedWorktree>;
  /** The device's, under its own rules. */
  run: Device["run"];
  secrets: () => string[];
}

interface DeviceSessionState {
  stop: AbortController;
  signal: AbortSignal;
  jobs: Set<string>;
  /** By position, until the hub has recorded them. */
  outcomes: Map<number, Promise<SessionEntry[] | undefined>>;
}

interface DeviceRunState {
  run: number;
  stop: AbortController;
  agents: Map<string, DeviceSessionState>;
  /** What is under way, and must be over before the worktree is used again. */
  busy: Set<Promise<unknown>>;
  begin: (agent: string) => Promise<void>;
  ending?: Promise<void>;
}

/**
 * The runs on this device. No call is made twice: an attempt joins the one before it, and a process that does not
 * remember a run refuses all of it, so that the next run tells the Worker that the outcome is unknown.
 */
export class DeviceRuns implements DeviceActivities {
  private readonly going = new Map<string, DeviceRunState>();

  constructor(private readonly parts: DeviceRunsDeps) {}

  async begin(seat: SessionRef): Promise<void> {
    const { ticket, run, agent } = seat;
    if (agent) return this.find(seat).begin(agent);
    const assignment = await this.parts.callHub("assignment", { ticket, run });
    const earlier = this.going.get(ticket);
    if (earlier && (earlier.run !== run || earlier.ending)) await this.finish(ticket, earlier);
    if (!this.going.has(ticket)) this.going.set(ticket, this.start({ ticket, run }, assignment));
    return this.find(seat).begin("");
  }

  async perform(seat: SessionRef, position: number): Promise<string[]> {
    const going = this.find(seat);
    const agent = agentOf(going, seat);
    const outcome = agent.outcomes.get(position) ?? this.fetchAndRun(seat, position, going, agent);
    agent.outcomes.set(position, outcome);
    const entries = await outcome.catch((error: unknown) => {
      if (error instanceof DisconnectedError) agent.outcomes.delete(position);
      throw agent.signal.aborted ? new UserError(RUN_IS_OVER) : error;
    });
    if (entries) await this.parts.callHub("record", { ...seat, position, entries });
    agent.outcomes.delete(position);
    return this.live(seat, agent);
  }

  async jobEnd(seat: SessionRef, jobs: string[]): Promise<string[]> {
    agentOf(this.find(seat), seat);
    await Promise.race(jobs.map((job) => this.parts.device.waitForJobEnd(seat.ticket, job)));
    return this.live(seat, agentOf(this.find(seat), seat));
  }

  async end({ ticket, run, agent: name }: SessionRef): Promise<void> {
    const going = this.going.get(ticket);
    if (going?.run !== run) return;
    if (!name) return this.finish(ticket, going);
    const agent = going.agents.get(name);
    agent?.stop.abort();
    for (const job of agent?.jobs ?? []) {
      if (job !== SET_UP_JOB && this.parts.device.isJobRunning(ticket, job))
        await this.parts.run(ticket, { op: "stop", job, offset: 0 }, new AbortController().signal);
    }
  }

  async endAllExcept(runs: RunRef[]): Promise<void> {
    const others = [...this.going].filter(([id, { run }]) => !runs.some((one) => one.ticket === id && one.run === run));
    await Promise.all(others.map(([ticket, going]) => this.finish(ticket, going)));
  }

  private start({ ticket, run }: RunRef, assignment: RunAssignment): DeviceRunState {
    const stop = new AbortController();
    const prepared = this.parts.prepare(ticket, assignment, stop.signal);
    const agents = new Map<string, DeviceSessionState>();
    const begin = memoizeAsync(async (name) => {
      const preparation = await prepared.catch((error: unknown) => {
        throw stop.signal.aborted ? new UserError(RUN_IS_OVER) : error;
      });
      await this.parts.callHub("begun", { ticket, run, agent: name || undefined, preparation });
      const own = new AbortController();
      const signal = AbortSignal.any([stop.signal, own.signal]);
      // Each of the calls that run together listens to it.
      setMaxListeners(0, signal);
      agents.set(name, { stop: own, signal, jobs: new Set(), outcomes: new Map() });
    });
    return { run, stop, agents, busy: new Set([prepared]), begin };
  }

  private async fetchAndRun(
    seat: SessionRef,
    position: number,
    { busy }: DeviceRunState,
    agent: DeviceSessionState,
  ): Promise<SessionEntry[] | undefined> {
    const calls = await this.parts.callHub("calls", { ...seat, position });
    agent.signal.throwIfAborted();
    const run = async (call: DeviceCall): Promise<SessionEntry> => {
      if (call.op === "start") agent.jobs.add(call.job);
      const running = this.parts.run(seat.ticket, call, agent.signal);
      busy.add(running);
      return maskSessionEntry(await running.finally(() => busy.delete(running)), this.parts.secrets());
    };
    return calls && Promise.all(calls.map(run));
  }

  private finish(ticket: string, going: DeviceRunState): Promise<void> {
    going.stop.abort();
    return (going.ending ??= Promise.allSettled(going.busy)
      .then(() => this.parts.device.endJobs(ticket))
      .finally(() => this.going.delete(ticket)));
  }

  private live({ ticket }: SessionRef, { jobs }: DeviceSessionState): string[] {
    return [...jobs].filter((job) => this.parts.device.isJobRunning(ticket, job));
  }

  private find({ ticket, run }: SessionRef): DeviceRunState {
    const going = this.going.get(ticket);
    if (going?.run !== run || going.ending) throw new UserError(RUN_IS_OVER);
    return going;
  }
}

function agentOf({ agents }: DeviceRunState, { agent = "" }: SessionRef): DeviceSessionState {
  const found = agents.get(agent);
  if (!found) throw new UserError(RUN_IS_OVER);
  return found;
}
