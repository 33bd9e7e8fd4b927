import type { Trigger } from "../../domain/messages/trigger";
import type { DayBudget } from "../../domain/tickets/budget";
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
  dayBudget: () => DayBudget;
  alertFor: (source: string) => Alert;
}

/**
 * Routes stored triggers until the signal is aborted: by rules where they suffice, and otherwise by the model.
 * A lane is one loop. The rules have a lane of their own, so that they never wait for the model.
 */
export async function runRouter(deps: RouterDeps, signal: AbortSignal): Promise<void> {
  const { journal, clock, alertFor } = deps;
  const ruleLane = new WakeSignal();
  const modelLanes = Array.from({ length: MAX_PARALLEL_CALLS }, () => new WakeSignal());
  // A place is in only one batch at a time, which keeps its threads in order.
  const batchByLane = new Map<WakeSignal, Trigger[]>();
  const wakeIdleLane = (): void => modelLanes.find((lane) => !batchByLane.has(lane))?.notify();
  const unsubscribe = journal.onCommit((events) => {
    if (!events.some(({ type }) => /^(trigger|routing|need)\./.test(type))) return;
    ruleLane.notify();
    wakeIdleLane();
  });
  const claimBatch = (transaction: Transaction, lane: WakeSignal): Trigger[] | undefined => {
    if (!routeByRulesIfAble(deps, transaction)) return undefined;
    const busyPlaces = [...batchByLane.values()].flat().map(({ place }) => place);
    const batch = selectNextBatch(transaction.view, busyPlaces);
    // Each call pays for a whole briefing, so a second call starts only under load.
    if (batch.length < (batchByLane.size > 0 ? SMALL_BATCH_SIZE : 1)) return undefined;
    batchByLane.set(lane, batch);
    return batch;
  };
  const routeNextBatch = async (lane: WakeSignal): Promise<void> => {
    try {
      const batch = await journal.commit((transaction) => claimBatch(transaction, lane));
      if (!batch) return;
      wakeIdleLane();
      await routeByModel(deps, batch, signal);
      lane.notify();
    } finally {
      batchByLane.delete(lane);
    }
  };
  await Promise.all([
    runOnEachWake({ wakeSignal: ruleLane, clock, alert: alertFor("routing by rules") }, signal, async () => {
      await journal.commit((transaction) => routeByRulesIfAble(deps, transaction));
    }),
    ...modelLanes.map((lane, index) =>
      runOnEachWake({ wakeSignal: lane, clock, alert: alertFor(`model lane ${index}`) }, signal, () =>
        routeNextBatch(lane),
      ),
    ),
  ]);
  unsubscribe();
}

/** Returns false if there is nothing to route, or if routing has to wait for a person. */
function routeByRulesIfAble({ model, rules, dayBudget, clock }: RouterDeps, transaction: Transaction): boolean {
  const { view } = transaction;
  if (view.isRoutingBlocked || !view.triggers.oldestStored()) return false;
  const problem = model.findSetupProblem();
  const need = view.findDayBudgetNeed(dayBudget(), clock.now());
  if (problem) transaction.emit(raiseModelNeed(problem));
  else if (need) transaction.emit({ type: "need.raised", need });
  else routeByRules(transaction, rules());
  return !problem && !need;
}
