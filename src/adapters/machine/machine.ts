import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { MachineLimits, MachineWait, Runaway } from "../../domain/machine";
import { KILLED_EXIT_CODE } from "../../domain/verification/command-run";
import type { MachineReports } from "../../ports/machine";
import { countAffordableBuilds, createSystemCapacity, type MachineCapacity } from "./capacity";
import { CommandMonitor, type MonitoredCommand } from "./command-monitor";
import { describeRunaway, RESERVED_BYTES } from "./runaway";
import { type BuildTurn, TurnQueue } from "./turn-queue";

/** A shorter wait is not reported, since each report is a record in the journal. */
const REPORT_AFTER_MS = 1000;
const MEMORY_POLL_MS = 1000;
/** A program that has just started does not use its memory yet, so that memory counts as taken for this long. */
const RESERVATION_MS = 3000;

/** Shares this machine among tickets. An `owner` is a ticket's id, or the name of another user of checks. */
export class Machine implements MachineReports {
  private readonly turns: TurnQueue;
  private readonly monitor: CommandMonitor;
  private readonly waits = new Set<{ owner: string; cause?: MachineWait }>();
  private readonly listeners = new Set<() => void>();
  private runaways = new Map<string, Runaway>();
  private reservedBytes = 0;

  /** All repositories that have their stores in `home` take turns with each other. */
  constructor(
    home: string,
    limits: () => MachineLimits,
    private readonly capacity: MachineCapacity = createSystemCapacity(),
  ) {
    this.monitor = new CommandMonitor({ folder: home, limits, capacity });
    this.turns = new TurnQueue(join(home, "turns"), async () => {
      const { maxBuilds } = limits();
      return maxBuilds === null ? countAffordableBuilds(capacity) : { count: maxBuilds, lacksMemory: false };
    });
  }

  /** Waits for a turn to build. Work of several turns gives the time when it began, and so keeps its place. */
  takeTurn(owner: string, signal: AbortSignal, since = Date.now()): Promise<BuildTurn> {
    return this.reportWait(owner, (onWait) => this.turns.take(owner, since, signal, onWait));
  }

  /** Waits until the machine has memory for a program of this size. Call the returned function when it has ended. */
  waitForMemory(owner: string, bytes: number, signal: AbortSignal): Promise<() => void> {
    return this.reportWait(owner, async (onWait) => {
      while ((await this.capacity.readAvailableMemory()) - this.reservedBytes < bytes + RESERVED_BYTES.memory) {
        onWait("memory");
        await sleep(MEMORY_POLL_MS, undefined, { signal });
      }
      this.reservedBytes += bytes;
      let isReserved = true;
      const release = (): void => {
        if (isReserved) this.reservedBytes -= bytes;
        isReserved = false;
      };
      setTimeout(release, RESERVATION_MS).unref();
      return release;
    });
  }

  /** Holds a running command to the limits. */
  watchCommand(owner: string, command: MonitoredCommand): void {
    const onRunaway = (runaway: Runaway): void => {
      command.onRunaway(runaway);
      this.runaways.set(owner, runaway);
      this.notify();
    };
    this.monitor.add({ ...command, onRunaway });
  }

  /** Like `watchCommand`, for a command whose outcome is awaited. A runaway fails, and its text says why. */
  async watchToEnd<Outcome extends { exitCode: number; text: string }>(
    owner: string,
    command: Pick<MonitoredCommand, "tag" | "turn"> & { ended: Promise<Outcome> },
  ): Promise<Outcome & { wasMachineShort: boolean }> {
    const runaways: Runaway[] = [];
    this.watchCommand(owner, { ...command, onRunaway: (runaway) => runaways.push(runaway) });
    const outcome = await command.ended.finally(() => command.turn?.setIdle(false));
    if (runaways.length === 0) return { ...outcome, wasMachineShort: false };
    const text = [outcome.text, ...runaways.map(describeRunaway)].join("\n");
    const wasMachineShort = runaways.every(({ limit }) => limit === undefined);
    return { ...outcome, exitCode: KILLED_EXIT_CODE, text, wasMachineShort };
  }

  listWaits(): Map<string, MachineWait> {
    return new Map([...this.waits].flatMap(({ owner, cause }) => (cause ? [[owner, cause] as const] : [])));
  }

  takeRunaways(): Map<string, Runaway> {
    const taken = this.runaways;
    this.runaways = new Map();
    return taken;
  }

  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private async reportWait<T>(owner: string, wait: (onWait: (cause: MachineWait) => void) => Promise<T>): Promise<T> {
    const entry: { owner: string; cause?: MachineWait } = { owner };
    const startMs = performance.now();
    this.waits.add(entry);
    try {
      return await wait((cause) => {
        if (cause === entry.cause || performance.now() - startMs < REPORT_AFTER_MS) return;
        entry.cause = cause;
        this.notify();
      });
    } finally {
      this.waits.delete(entry);
      if (entry.cause) this.notify();
    }
  }

  private notify(): void {
    for (const listener of this.listeners) listener();
  }
}
