import type { Health } from "../../domain/channel";
import type { Clock } from "../../domain/clock";
import type { Holder } from "../../domain/device";
import type { Log } from "../../domain/log";
import type { Model } from "../../domain/model";
import type { Journal } from "../../store/journal";

/** The rules count in ticks and not in time, so that a machine's sleep is one tick, however long it lasts. */
export const TICK_MS = 30_000;

export function ticks(minutes: number): number {
  return (minutes * 60_000) / TICK_MS;
}

/** All that the Watchdog can reach. It has no way to run a command or to change a file. */
export interface WatchdogParts {
  journal: Journal;
  clock: Clock;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  device: Pick<Holder, "printed" | "changes">;
  /** With no retries, and no part in `failures`. */
  model: Model;
  /** Of the Router's and the Workers' calls, since the last that succeeded. */
  failures: () => { count: number; last: string };
  /** No Worker can take a step, as on a hub with no loop. */
  isHeldUp: () => boolean;
  channels: () => Health[];
  freeBytes: () => Promise<number>;
  /** Whether its model may be asked just now. */
  mayAsk: () => boolean;
  budgetUsd: () => number;
}
