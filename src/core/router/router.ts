import { Bell } from "../../domain/bell";
import type { Budget } from "../../domain/budget";
import { type Alert, loop } from "../../domain/loop";
import { needId } from "../../domain/need";
import { needModel } from "../../domain/ticket-events";
import type { Transaction } from "../../store/journal";
import { nextBatch } from "./briefing";
import { type Rules, runFastPath } from "./fast-path";
import { routeBatch, type SlowPathParts } from "./slow-path";

export interface RouterParts extends SlowPathParts {
  rules: () => Rules;
  dayBudget: () => Budget;
  alertFor: (source: string) => Alert;
}

/** Routes until the signal is aborted. Rules have a loop of their own, so that they never wait for the model. */
export async function runRouter(parts: RouterParts, signal: AbortSignal): Promise<void> {
  const { journal, clock, alertFor } = parts;
  const fast = { bell: new Bell(), clock, alert: alertFor("fast path") };
  const slow = { bell: new Bell(), clock, alert: alertFor("slow path") };
  const unsubscribe = journal.onCommit((events) => {
    if (!events.some(({ type }) => /^(trigger|routing|need)\./.test(type))) return;
    fast.bell.ring();
    slow.bell.ring();
  });
  await Promise.all([
    loop(fast, signal, async () => {
      await journal.commit((transaction) => applyRules(parts, transaction));
    }),
    loop(slow, signal, async () => {
      const batch = await journal.commit((transaction) =>
        applyRules(parts, transaction) ? nextBatch(transaction.view) : [],
      );
      if (batch.length > 0) await routeBatch(parts, batch, signal);
    }),
  ]);
  unsubscribe();
}

/** Returns false if there is nothing to route, or if routing has to wait for a person. */
function applyRules({ model, rules, dayBudget, clock }: RouterParts, transaction: Transaction): boolean {
  const { view } = transaction;
  const waits = view.paused || view.needs.find(needId.model) || view.needs.find(needId.dayBudget);
  if (waits || view.triggers.count("status = 'stored'") === 0) return false;
  const problem = model.problem();
  const need = view.overDayBudget(dayBudget(), clock.now());
  if (problem) transaction.emit(needModel(problem));
  else if (need) transaction.emit({ type: "need.raised", need });
  else runFastPath(transaction, rules());
  return !problem && !need;
}
