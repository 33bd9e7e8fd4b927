import type { Trigger } from "../../domain/messages/trigger";
import type { Budget } from "../../domain/tickets/budget";
import { raiseModelNeed } from "../../domain/tickets/ticket-events";
import { type Alert, runOnEachWake } from "../../lib/loops";
import { WakeSignal } from "../../lib/wake-signal";
import type { Transaction } from "../../store/journal";
import { selectNextBatch, SMALL_BATCH_SIZE } from "./briefing";
import { type ModelRoutingDeps, routeByModel } from "./route-by-model";
import { routeByRules, type RoutingRules } from "./route-by-rules";

const MAX_PARALLEL_CALLS = 8;

export interface RouterDeps extends ModelRoutingDeps {
  rules: () => RoutingRules;
  dayBudget: () => Budget;
  alertFor: (source: string) => Alert;
}

/** Routes until the signal is aborted. Rules have a loop of their own, so that they never wait for the model. */
export async function runRouter(parts: RouterDeps, signal: AbortSignal): Promise<void> {
  const { journal, clock, alertFor } = parts;
  const fast = { bell: new WakeSignal(), clock, alert: alertFor("fast path") };
  const lanes = Array.from({ length: MAX_PARALLEL_CALLS }, (_, index) => ({
    bell: new WakeSignal(),
    clock,
    alert: alertFor(`slow path ${index}`),
  }));
  /** The batch that each lane has with the model. A place is in one at a time, which keeps its threads in order. */
  const batches = new Map<WakeSignal, Trigger[]>();
  const wakeOne = (): void => lanes.find(({ bell }) => !batches.has(bell))?.bell.notify();
  const unsubscribe = journal.onCommit((events) => {
    if (!events.some(({ type }) => /^(trigger|routing|need)\./.test(type))) return;
    fast.bell.notify();
    wakeOne();
  });
  const take = (transaction: Transaction, lane: WakeSignal): Trigger[] | undefined => {
    if (!routeByRulesIfAble(parts, transaction)) return undefined;
    const batch = selectNextBatch(
      transaction.view,
      [...batches.values()].flat().map(({ place }) => place),
    );
    // Each call pays for a whole briefing, so a second one starts only under load.
    if (batch.length < (batches.size > 0 ? SMALL_BATCH_SIZE : 1)) return undefined;
    batches.set(lane, batch);
    return batch;
  };
  await Promise.all([
    runOnEachWake(fast, signal, async () => {
      await journal.commit((transaction) => routeByRulesIfAble(parts, transaction));
    }),
    ...lanes.map((lane) =>
      runOnEachWake(lane, signal, async () => {
        try {
          const batch = await journal.commit((transaction) => take(transaction, lane.bell));
          if (!batch) return;
          wakeOne();
          await routeByModel(parts, batch, signal);
          lane.bell.notify();
        } finally {
          batches.delete(lane.bell);
        }
      }),
    ),
  ]);
  unsubscribe();
}

/** Returns false if there is nothing to route, or if routing has to wait for a person. */
function routeByRulesIfAble({ model, rules, dayBudget, clock }: RouterDeps, transaction: Transaction): boolean {
  const { view } = transaction;
  if (view.routingWaits || !view.triggers.oldestStored()) return false;
  const problem = model.findSetupProblem();
  const need = view.overDayBudget(dayBudget(), clock.now());
  if (problem) transaction.emit(raiseModelNeed(problem));
  else if (need) transaction.emit({ type: "need.raised", need });
  else routeByRules(transaction, rules());
  return !problem && !need;
}
