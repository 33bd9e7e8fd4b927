import { join } from "node:path";
import { isBuildCommand, type Runaway } from "../../domain/machine";
import { type DeviceCall, SET_UP_JOB } from "../../domain/sessions/device-call";
import type { DeviceEntry } from "../../domain/sessions/entry";
import { rejectOnAbort } from "../../lib/abort";
import { createMutex } from "../../lib/mutex";
import type { CheckContext } from "../checks/context";
import { describeRunaway } from "../machine/runaway";
import type { BuildTurn } from "../machine/turn-queue";
import { canListProcesses, toJobTag } from "../process/process-table";
import type { TicketRun } from "./ticket-run";

/** About what a sandbox and a small command take. */
const SMALL_COMMAND_BYTES = 64_000_000;

type StartCall = Extract<DeviceCall, { op: "start" }>;

interface JobStarterDeps extends Pick<CheckContext, "machine" | "store"> {
  ticket: string;
  run: TicketRun;
  beforeBuild: () => Promise<void>;
  /** Copies installed packages into the worktree, and returns what is left of the set-up command. */
  reuseInstall: (call: StartCall, signal: AbortSignal) => Promise<string>;
}

/** Starts the jobs of one run of a ticket when the machine has room for them, and holds them to its limits. */
export class JobStarter {
  /** A Worker and its sub-agents may ask for the set-up at the same time. */
  private readonly setUpMutex = createMutex();
  private readonly unreportedRunaways = new Map<string, Runaway>();
  private hasStartedJob = false;
  /** When the set-up began to wait for its turn. The command that follows it keeps that place in the queue. */
  private setUpSince: number | undefined;

  constructor(private readonly deps: JobStarterDeps) {}

  /** The call returns only once the job has started, so the wait counts against none of the Worker's timeouts. */
  async start(call: StartCall, signal: AbortSignal): Promise<DeviceEntry> {
    if (call.job === SET_UP_JOB) return this.setUpMutex(() => this.startBuild(call, signal), signal);
    this.hasStartedJob = true;
    // The set-up may be copying packages.
    await this.setUpMutex(() => Promise.resolve(), signal);
    // Where processes cannot be watched, a server would keep its turn although it is idle.
    if (isBuildCommand(call.command) && canListProcesses()) return this.startBuild(call, signal);
    this.setUpSince = undefined;
    const { machine, ticket, run } = this.deps;
    const releaseMemory = await machine.waitForMemory(ticket, SMALL_COMMAND_BYTES, signal);
    try {
      return await this.launch(call, undefined, signal);
    } finally {
      void run.commands.waitForJobEnd(call.job).then(releaseMemory);
    }
  }

  /** Adds to a job's report why it was ended. A job that was reported as ended may have left the runaway behind. */
  explainRunaways(entry: DeviceEntry): DeviceEntry {
    if ((entry.kind !== "result" && entry.kind !== "note") || !entry.job) return entry;
    const notes = [...this.unreportedRunaways].map(([job, runaway]) => `Job ${job}: ${describeRunaway(runaway)}`);
    this.unreportedRunaways.clear();
    return { ...entry, text: [entry.text, ...notes].join("\n") };
  }

  private async startBuild(call: StartCall, signal: AbortSignal): Promise<DeviceEntry> {
    const { machine, ticket, run, beforeBuild, reuseInstall } = this.deps;
    if (run.commands.isJobRunning(call.job)) return run.runToolCall(call, signal);
    const since = this.setUpSince ?? Date.now();
    this.setUpSince = call.job === SET_UP_JOB ? since : undefined;
    const turn = await machine.takeTurn(ticket, signal, since);
    try {
      await beforeBuild();
      // An earlier command may be installing packages itself, so they are copied only before the first.
      if (call.job !== SET_UP_JOB || this.hasStartedJob) return await this.launch(call, turn, signal);
      const permission = await run.commands.applyApprovals(call);
      if (permission) return { kind: "asked", permission };
      return await this.launch({ ...call, command: await reuseInstall(call, signal), allowed: true }, turn, signal);
    } finally {
      void run.commands.waitForJobEnd(call.job).then(() => turn.release());
    }
  }

  private async launch(call: StartCall, turn: BuildTurn | undefined, signal: AbortSignal): Promise<DeviceEntry> {
    const { machine, store, ticket, run } = this.deps;
    signal.throwIfAborted();
    const entry = await rejectOnAbort(run.runToolCall(call, signal), signal);
    if (entry.kind !== "started") return entry;
    this.hasStartedJob = true;
    machine.watchCommand(ticket, {
      tag: toJobTag(join(store, "output", ticket), call.job),
      ended: run.commands.waitForJobEnd(call.job),
      turn,
      onRunaway: (runaway) => this.unreportedRunaways.set(call.job, runaway),
    });
    return entry;
  }
}
