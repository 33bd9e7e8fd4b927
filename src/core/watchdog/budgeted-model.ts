import type { Completion } from "../../domain/sessions/model";
import { needId } from "../../domain/tickets/need";
import { getErrorMessage } from "../../lib/errors";
import { formatDollarLimit } from "../../lib/format";
import { formatCount } from "../../lib/text";
import { type Model, ModelError, type ModelRequest } from "../../ports/model";
import type { Journal } from "../../store/journal";
import type { WatchdogDeps } from "./deps";
import { clearFindings } from "./escalate";

/** This limit stands in for the budget when the model costs nothing. */
const MAX_TOKENS_PER_DAY = 3_000_000;

/** The Watchdog's model could not be asked, and a finding or a notice says why. */
export class WatchdogModelError extends Error {}

/** All failures of the Watchdog's model show as one finding, until the model next answers. */
export function raiseModelFailureFinding(journal: Journal, problem: string): Promise<void> {
  return journal.commit(({ view: { findings }, emit }) => {
    if (findings.openOfKind("self").length > 0) return;
    const evidence = [problem, "The Watchdog's other checks go on, and so does all work."];
    emit({ type: "finding.raised", finding: { id: findings.nextSeq(), kind: "self", evidence } });
  });
}

/** The Watchdog asks no model if it has no budget, or while other work waits for the model or for the day's budget. */
export function mayAskModel(deps: WatchdogDeps): boolean {
  const { journal, model, clock, budgets, budgetUsd, isProviderDown } = deps;
  const { view } = journal;
  if (budgetUsd() <= 0 || isProviderDown()) return false;
  return !(
    model.findSetupProblem() ??
    view.needs.find(needId.model) ??
    view.findDayBudgetNeed(budgets().day, clock.now())
  );
}

/** Wraps the Router's model in the Watchdog's own budget. A failed call raises a finding, and holds up no work. */
export function createBudgetedModel({ journal, model, clock, budgetUsd, isProviderDown }: WatchdogDeps): Model {
  return {
    findSetupProblem: () => model.findSetupProblem(),
    async complete(request: ModelRequest, signal: AbortSignal): Promise<Completion> {
      if (isProviderDown()) throw new WatchdogModelError("A provider is down.");
      try {
        const { costUsd, inputTokens, outputTokens } = journal.view.days.containing(clock.now()).watchdog;
        if (costUsd >= budgetUsd()) throw new Error(`It has used today's budget of ${formatDollarLimit(budgetUsd())}.`);
        if (inputTokens + outputTokens >= MAX_TOKENS_PER_DAY)
          throw new Error(`It has used today's ${formatCount(MAX_TOKENS_PER_DAY, "token")}.`);
        const completion = await model.complete(request, signal);
        await journal.commitWithRetry(({ view, emit }) => {
          emit({
            type: "model.called",
            ticket: null,
            model: completion.model,
            spend: completion.spend,
            watchdog: true,
          });
          emit(...clearFindings(view.findings.openOfKind("self")));
        }, signal);
        return completion;
      } catch (error) {
        signal.throwIfAborted();
        const billed = error instanceof ModelError && error.billed;
        if (billed)
          await journal.commit(({ emit }) => emit({ type: "model.called", ticket: null, ...billed, watchdog: true }));
        if (!isProviderDown()) await raiseModelFailureFinding(journal, getErrorMessage(error));
        throw new WatchdogModelError(getErrorMessage(error));
      }
    },
  };
}
