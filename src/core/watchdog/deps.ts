import type { ChannelHealth } from "../../domain/messages/channel";
import type { Budgets } from "../../domain/tickets/budget";
import type { Clock } from "../../ports/clock";
import type { Log } from "../../ports/log";
import type { Model } from "../../ports/model";
import type { WorktreeHost } from "../../ports/worktree-host";
import type { Journal } from "../../store/journal";

/** The Watchdog counts ticks and not time, so that a machine's sleep is one tick, however long it lasts. */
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
  /** Calls to this model take their turn under a provider's limit, but do not wait out an outage. */
  model: Model;
  isProviderDown: () => boolean;
  /** Whether one of the ticket's calls waits for an outage to end, or for its turn under a provider's limit. */
  isWaitingForProvider: (ticket: string) => boolean;
  isRouterDown: () => boolean;
  /** Whether no Worker can take a step, as on a hub to which no loop is connected. */
  areWorkersDelayed: () => boolean;
  channelHealth: () => ChannelHealth[];
  freeBytes: () => Promise<number>;
  budgets: () => Budgets;
  /** The Watchdog's own budget for a day. */
  budgetUsd: () => number;
}
