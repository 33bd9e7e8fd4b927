import { Bell } from "../../domain/bell";
import type { Budget } from "../../domain/budget";
import { type Alert, loop } from "../../domain/loop";
import { needModel } from "../../domain/ticket-events";
import type { Trigger } from "../../domain/trigger";
import type { Transaction } from "../../store/journal";
import { nextBatch, SMALL_BATCH } from "./briefing";
import { type Rules, runFastPath } from "./fast-path";
import { routeBatch, type SlowPathParts } from "./slow-path";

const MAX_CALLS = 8;

export interface RouterParts extends SlowPathParts {
  rules: () => Rules;
  dayBudget: () => Budget;
  alertFor: (source: string) => Alert;
}

/** Routes until the signal is aborted. Rules have a loop of their own, so that they never wait for the model. */
export async function runRouter(parts: RouterParts, signal: AbortSignal): Promise<void> {
  const { journal, clock, alertFor } = parts;
  const fast = { bell: new Bell(), clock, alert: alertFor("fast path") };
  const lanes = Array.from({ length: MAX_CALLS }, (_, index) => ({
    bell: new Bell(),
    clock,
    alert: alertFor(`slow path ${index}`),
  }));
  /** The batch that each lane has with the model. A place is in one at a time, which keeps its threads in order. */
  const batches = new Map<Bell, Trigger[]>();
  const wakeOne = (): void => lanes.find(({ bell }) => !batches.has(bell))?.bell.ring();
  const unsubscribe = journal.onCommit((events) => {
    if (!events.some(({ type }) => /^(trigger|routing|need)\./.test(type))) return;
    fast.bell.ring();
    wakeOne();
  });
  const take = (transaction: Transaction, lane: Bell): Trigger[] | undefined => {
    if (!applyRules(parts, transaction)) return undefined;
    const batch = nextBatch(
      transaction.view,
      [...batches.values()].flat().map(({ place }) => place),
    );
    // Each call pays for a whole briefing, so a second one starts only under load.
    if (batch.length < (batches.size > 0 ? SMALL_BATCH : 1)) return undefined;
    batches.set(lane, batch);
    return batch;
  };
  await Promise.all([
    loop(fast, signal, async () => {
      await journal.commit((transaction) => applyRules(parts, transaction));
    }),
    ...lanes.map((lane) =>
      loop(lane, signal, async () => {
        try {
          const batch = await journal.commit((transaction) => take(transaction, lane.bell));
          if (!batch) return;
          wakeOne();
          await routeBatch(parts, batch, signal);
          lane.bell.ring();
        } finally {
          batches.delete(lane.bell);
        }
      }),
    ),
  ]);
  unsubscribe();
}

/** Returns false if there is nothing to route, or if routing has to wait for a person. */
function applyRules({ model, rules, dayBudget, clock }: RouterParts, transaction: Transaction): boolean {
  const { view } = transaction;
  if (view.routingWaits || !view.triggers.oldestStored()) return false;
  const problem = model.problem();
  const need = view.overDayBudget(dayBudget(), clock.now());
  if (problem) transaction.emit(needModel(problem));
  else if (need) transaction.emit({ type: "need.raised", need });
  else runFastPath(transaction, rules());
  return !problem && !need;
}
