import { setMaxListeners } from "node:events";
import { Disconnected } from "../../api/peer";
import { masked } from "../../core/worker/session";
import { type Device, type DeviceCall, type Preparation, SET_UP_JOB } from "../../domain/device";
import { onceEach } from "../../domain/once";
import { Refusal } from "../../domain/refusal";
import type { Entry } from "../../domain/session";
import type { Asker } from "../methods";
import { type DeviceActivities, OVER, type Run, type Seat } from "../pointers";
import type { Assignment, fromDevice } from "../protocol";

export interface RunsParts {
  ask: Asker<typeof fromDevice>;
  device: Pick<Device, "isLive" | "jobEnd" | "endJobs">;
  prepare: (ticket: string, assignment: Assignment, signal: AbortSignal) => Promise<Preparation>;
  /** The device's, under its own rules. */
  run: Device["run"];
  secrets: () => string[];
}

interface Agent {
  stop: AbortController;
  signal: AbortSignal;
  jobs: Set<string>;
  /** By position, until the hub has recorded them. */
  outcomes: Map<number, Promise<Entry[] | undefined>>;
}

interface Going {
  run: number;
  stop: AbortController;
  agents: Map<string, Agent>;
  /** What is under way, and must be over before the worktree is used again. */
  busy: Set<Promise<unknown>>;
  begin: (agent: string) => Promise<void>;
  ending?: Promise<void>;
}

/**
 * The runs on this device. No call is made twice: an attempt joins the one before it, and a process that does not
 * remember a run refuses all of it, so that the next run tells the Worker that the outcome is unknown.
 */
export class Runs implements DeviceActivities {
  private readonly going = new Map<string, Going>();

  constructor(private readonly parts: RunsParts) {}

  async begin(seat: Seat): Promise<void> {
    const { ticket, run, agent } = seat;
    if (agent) return this.find(seat).begin(agent);
    const assignment = await this.parts.ask("assignment", { ticket, run });
    const earlier = this.going.get(ticket);
    if (earlier && (earlier.run !== run || earlier.ending)) await this.finish(ticket, earlier);
    if (!this.going.has(ticket)) this.going.set(ticket, this.start({ ticket, run }, assignment));
    return this.find(seat).begin("");
  }

  async perform(seat: Seat, position: number): Promise<string[]> {
    const going = this.find(seat);
    const agent = agentOf(going, seat);
    const outcome = agent.outcomes.get(position) ?? this.fetchAndRun(seat, position, going, agent);
    agent.outcomes.set(position, outcome);
    const entries = await outcome.catch((error: unknown) => {
      if (error instanceof Disconnected) agent.outcomes.delete(position);
      throw agent.signal.aborted ? new Refusal(OVER) : error;
    });
    if (entries) await this.parts.ask("record", { ...seat, position, entries });
    agent.outcomes.delete(position);
    return this.live(seat, agent);
  }

  async jobEnd(seat: Seat, jobs: string[]): Promise<string[]> {
    agentOf(this.find(seat), seat);
    await Promise.race(jobs.map((job) => this.parts.device.jobEnd(seat.ticket, job)));
    return this.live(seat, agentOf(this.find(seat), seat));
  }

  async end({ ticket, run, agent: name }: Seat): Promise<void> {
    const going = this.going.get(ticket);
    if (going?.run !== run) return;
    if (!name) return this.finish(ticket, going);
    const agent = going.agents.get(name);
    agent?.stop.abort();
    for (const job of agent?.jobs ?? []) {
      if (job !== SET_UP_JOB && this.parts.device.isLive(ticket, job))
        await this.parts.run(ticket, { op: "stop", job, offset: 0 }, new AbortController().signal);
    }
  }

  async keepOnly(runs: Run[]): Promise<void> {
    const others = [...this.going].filter(([id, { run }]) => !runs.some((one) => one.ticket === id && one.run === run));
    await Promise.all(others.map(([ticket, going]) => this.finish(ticket, going)));
  }

  private start({ ticket, run }: Run, assignment: Assignment): Going {
    const stop = new AbortController();
    const prepared = this.parts.prepare(ticket, assignment, stop.signal);
    const agents = new Map<string, Agent>();
    const begin = onceEach(async (name) => {
      const preparation = await prepared.catch((error: unknown) => {
        throw stop.signal.aborted ? new Refusal(OVER) : error;
      });
      await this.parts.ask("begun", { ticket, run, agent: name || undefined, preparation });
      const own = new AbortController();
      const signal = AbortSignal.any([stop.signal, own.signal]);
      // Each of the calls that run together listens to it.
      setMaxListeners(0, signal);
      agents.set(name, { stop: own, signal, jobs: new Set(), outcomes: new Map() });
    });
    return { run, stop, agents, busy: new Set([prepared]), begin };
  }

  private async fetchAndRun(seat: Seat, position: number, { busy }: Going, agent: Agent): Promise<Entry[] | undefined> {
    const calls = await this.parts.ask("calls", { ...seat, position });
    agent.signal.throwIfAborted();
    const run = async (call: DeviceCall): Promise<Entry> => {
      if (call.op === "start") agent.jobs.add(call.job);
      const running = this.parts.run(seat.ticket, call, agent.signal);
      busy.add(running);
      return masked(await running.finally(() => busy.delete(running)), this.parts.secrets());
    };
    return calls && Promise.all(calls.map(run));
  }

  private finish(ticket: string, going: Going): Promise<void> {
    going.stop.abort();
    return (going.ending ??= Promise.allSettled(going.busy)
      .then(() => this.parts.device.endJobs(ticket))
      .finally(() => this.going.delete(ticket)));
  }

  private live({ ticket }: Seat, { jobs }: Agent): string[] {
    return [...jobs].filter((job) => this.parts.device.isLive(ticket, job));
  }

  private find({ ticket, run }: Seat): Going {
    const going = this.going.get(ticket);
    if (going?.run !== run || going.ending) throw new Refusal(OVER);
    return going;
  }
}

function agentOf({ agents }: Going, { agent = "" }: Seat): Agent {
  const found = agents.get(agent);
  if (!found) throw new Refusal(OVER);
  return found;
}
