import type { Clock } from "../../domain/clock";
import { type Alert, every } from "../../domain/loop";
import type { Journal, Transaction } from "../../store/journal";

const HOUR_MS = 3_600_000;
const MAX_AT_ONCE = 200;

export interface ExpiryParts {
  journal: Journal;
  clock: Clock;
  keepDays: () => number;
  alert: Alert;
}

export function runExpiry({ journal, clock, keepDays, alert }: ExpiryParts, signal: AbortSignal): Promise<void> {
  return every({ ms: HOUR_MS, clock, alert }, signal, () =>
    expireOld(journal, clock.now() - keepDays() * 24 * HOUR_MS),
  );
}

export async function expireOld(journal: Journal, before: number): Promise<void> {
  while (await journal.commit((transaction) => expire(transaction, before))) continue;
}

/** One that a ticket or a person has had to do with stays, and so does one that names stored files. Returns whether there may be more. */
function expire(transaction: Transaction, before: number): boolean {
  const triggers = transaction.view.triggers.expirableIds(before, MAX_AT_ONCE);
  if (triggers.length > 0) transaction.emit({ type: "triggers.expired", triggers });
  return triggers.length === MAX_AT_ONCE;
}
