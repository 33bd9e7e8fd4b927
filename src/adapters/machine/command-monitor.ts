import { statfs } from "node:fs/promises";
import { totalmem } from "node:os";
import { setTimeout } from "node:timers/promises";
import type { MachineLimits, MachineResource, Runaway } from "../../domain/machine";
import { killJobProcesses } from "../process/kill-job";
import {
  canListProcesses,
  createJobProcessReader,
  type JobProcessSample,
  type ReadJobProcesses,
  readProportionalBytes,
  readWrittenBytes,
} from "../process/process-table";
import type { MachineCapacity } from "./capacity";
import { findRunaways, MIN_BLAMED_BYTES, RESERVED_BYTES } from "./runaway";
import type { BuildTurn } from "./turn-queue";

const SAMPLE_MS = 1000;
/** A command is idle once it has used less than a tenth of a core in each of this many samples. */
const IDLE_SAMPLES = 3;
const BUSY_CPU_MS = SAMPLE_MS / 10;

export interface MonitoredCommand {
  tag: string;
  /** Settles when the command's shell has ended. What it has left in the background is watched until that ends too. */
  ended: Promise<unknown>;
  turn: BuildTurn | undefined;
  /** Called just before the command's processes are killed. */
  onRunaway: (runaway: Runaway) => void;
}

interface CommandState extends MonitoredCommand {
  hasEnded: boolean;
  cpuMs: number;
  quietSamples: number;
  mostFreeDiskBytes: number;
}

interface CommandMonitorDeps {
  /** A folder on the disk that commands write to. */
  folder: string;
  limits: () => MachineLimits;
  capacity: MachineCapacity;
}

/** Samples all commands together, once a second while there are any. It ends runaways, and notices idle commands. */
export class CommandMonitor {
  private readonly commands = new Map<string, CommandState>();
  private isSampling = false;

  constructor(private readonly deps: CommandMonitorDeps) {}

  add(command: MonitoredCommand): void {
    if (!canListProcesses()) return;
    const state: CommandState = { ...command, hasEnded: false, cpuMs: 0, quietSamples: 0, mostFreeDiskBytes: 0 };
    const markEnded = (): boolean => (state.hasEnded = true);
    command.ended.then(markEnded, markEnded);
    this.commands.set(command.tag, state);
    if (!this.isSampling) void this.sampleUntilNoneIsLeft();
  }

  private async sampleUntilNoneIsLeft(): Promise<void> {
    this.isSampling = true;
    const read = createJobProcessReader();
    while (this.commands.size > 0) {
      await setTimeout(SAMPLE_MS, undefined, { ref: false });
      // A sample can fail on a machine that has run out of something. The next may work.
      await this.sample(read).catch(() => undefined);
    }
    this.isSampling = false;
  }

  private async sample(read: ReadJobProcesses): Promise<void> {
    const { folder, limits, capacity } = this.deps;
    const processes = await read();
    const live = new Map<CommandState, JobProcessSample[]>();
    for (const command of this.commands.values()) {
      const own = processes.filter(({ tag }) => tag === command.tag);
      if (own.length > 0) live.set(command, own);
      else if (command.hasEnded) this.commands.delete(command.tag);
    }
    if (live.size === 0) return;
    const { commandMemoryBytes, commandProcesses, commandDiskBytes } = limits();
    const most = { memory: commandMemoryBytes ?? totalmem() / 2, processes: commandProcesses, disk: commandDiskBytes };
    const { bavail, bsize } = await statfs(folder);
    const free = { memory: await capacity.readAvailableMemory(), disk: bavail * bsize };
    const threshold = (resource: "memory" | "disk"): number =>
      Math.min(most[resource], free[resource] < RESERVED_BYTES[resource] ? MIN_BLAMED_BYTES : Infinity);
    const usage = new Map<CommandState, Record<MachineResource, number>>();
    for (const [command, own] of live) {
      trackActivity(command, own);
      command.mostFreeDiskBytes = Math.max(command.mostFreeDiskBytes, free.disk);
      const resident = sum(own.map(({ residentBytes }) => residentBytes));
      const diskGrowth = command.mostFreeDiskBytes - free.disk;
      // Both figures are cheap upper bounds: pages may be shared, and another program may be filling the disk.
      const memory = resident < threshold("memory") ? resident : sum(await Promise.all(own.map(readProportionalBytes)));
      const written = diskGrowth < threshold("disk") ? 0 : sum(await Promise.all(own.map(readWrittenBytes)));
      usage.set(command, { memory, processes: own.length, disk: Math.min(written, diskGrowth) });
    }
    for (const [command, runaway] of findRunaways(usage, most, free)) {
      command.onRunaway(runaway);
      await killJobProcesses(command.tag, read);
    }
  }
}

function trackActivity(command: CommandState, processes: JobProcessSample[]): void {
  const cpuMs = sum(processes.map((sample) => sample.cpuMs));
  const isBusy = Math.abs(cpuMs - command.cpuMs) >= BUSY_CPU_MS || processes.some(({ isActive }) => isActive);
  command.cpuMs = cpuMs;
  command.quietSamples = isBusy ? 0 : command.quietSamples + 1;
  // A turn may go on to its next command while this one's background processes idle.
  if (!command.hasEnded) command.turn?.setIdle(command.quietSamples >= IDLE_SAMPLES);
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
