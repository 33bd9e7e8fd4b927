import { type Alert, runPeriodically } from "../../lib/loops";
import type { Clock } from "../../ports/clock";
import type { Journal, Transaction } from "../../store/journal";

const HOUR_MS = 3_600_000;
const BATCH_SIZE = 200;

export interface TriggerExpiryDeps {
  journal: Journal;
  clock: Clock;
  keepDays: () => number;
  alert: Alert;
}

export function runTriggerExpiry(
  { journal, clock, keepDays, alert }: TriggerExpiryDeps,
  signal: AbortSignal,
): Promise<void> {
  return runPeriodically({ ms: HOUR_MS, clock, alert }, signal, () =>
    expireOldTriggers(journal, clock.now() - keepDays() * 24 * HOUR_MS),
  );
}

export async function expireOldTriggers(journal: Journal, before: number): Promise<void> {
  while (await journal.commit((transaction) => expireBatch(transaction, before))) continue;
}

/** One that a ticket or a person has had to do with stays, and so does one that names stored files. Returns whether there may be more. */
function expireBatch(transaction: Transaction, before: number): boolean {
  const triggers = transaction.view.triggers.expirableIds(before, BATCH_SIZE);
  if (triggers.length > 0) transaction.emit({ type: "triggers.expired", triggers });
  return triggers.length === BATCH_SIZE;
}
