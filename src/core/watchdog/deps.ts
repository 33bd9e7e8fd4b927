import type { ChannelHealth } from "../../domain/messages/channel";
import type { Clock } from "../../ports/clock";
import type { Log } from "../../ports/log";
import type { Model } from "../../ports/model";
import type { WorktreeHost } from "../../ports/worktree-host";
import type { Journal } from "../../store/journal";

/** The rules count in ticks and not in time, so that a machine's sleep is one tick, however long it lasts. */
export const WATCHDOG_TICK_MS = 30_000;

export function minutesToTicks(minutes: number): number {
  return (minutes * 60_000) / WATCHDOG_TICK_MS;
}

/** All that the Watchdog can reach. It has no way to run a command or to change a file. */
export interface WatchdogDeps {
  journal: Journal;
  clock: Clock;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  device: Pick<WorktreeHost, "getOutputMarker" | "listChanges">;
  /** With no retries, and no part in `failures`. */
  model: Model;
  /** Of the Router's and the Workers' calls, since the last that succeeded. */
  modelFailures: () => { count: number; lastMessage: string };
  /** No Worker can take a step, as on a hub with no loop. */
  areWorkersDelayed: () => boolean;
  channelHealth: () => ChannelHealth[];
  freeBytes: () => Promise<number>;
  /** Whether its model may be asked just now. */
  mayAskModel: () => boolean;
  budgetUsd: () => number;
}
