import { type Alert, runPeriodically } from "../../lib/loops";
import type { Clock } from "../../ports/clock";
import type { Journal, Transaction } from "../../store/journal";

const HOUR_MS = 3_600_000;
const BATCH_SIZE = 200;

interface TriggerExpiryDeps {
  journal: Journal;
  clock: Clock;
  keepDays: () => number;
  alert: Alert;
}

/** Drops old ignored triggers from the view, once an hour until the signal is aborted. The journal keeps them. */
export function runTriggerExpiry(deps: TriggerExpiryDeps, signal: AbortSignal): Promise<void> {
  const { journal, clock, keepDays, alert } = deps;
  const expire = (): Promise<void> => expireOldTriggers(journal, clock.now() - keepDays() * 24 * HOUR_MS);
  return runPeriodically({ intervalMs: HOUR_MS, clock, alert }, signal, expire);
}

/** @internal Exported for tests, which have no hours to wait. */
export async function expireOldTriggers(journal: Journal, before: number): Promise<void> {
  const expireBatch = ({ view, emit }: Transaction): number => {
    const triggers = view.triggers.expirableIds(before, BATCH_SIZE);
    if (triggers.length > 0) emit({ type: "triggers.expired", triggers });
    return triggers.length;
  };
  while ((await journal.commit(expireBatch)) === BATCH_SIZE) continue;
}
