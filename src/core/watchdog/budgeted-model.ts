import type { Completion } from "../../domain/sessions/model";
import { getErrorMessage } from "../../lib/errors";
import { formatDollarLimit } from "../../lib/format";
import { formatCount } from "../../lib/text";
import type { Model, ModelRequest } from "../../ports/model";
import type { Journal } from "../../store/journal";
import type { WatchdogDeps } from "./deps";
import { clearFindings } from "./escalate";

/** For a model with no price. */
const MAX_TOKENS_PER_DAY = 3_000_000;

export class WatchdogModelError extends Error {
  override readonly name = "CannotAsk";
}

/** It shows as one finding until the model next answers. */
export function raiseModelFailureFinding(journal: Journal, problem: string): Promise<void> {
  return journal.commit((transaction) => {
    const { findings } = transaction.view;
    const finding = { id: findings.nextSeq(), evidence: [problem, "Its rules go on, and so does all work."] };
    if (findings.openOfKind("self").length === 0)
      transaction.emit({ type: "finding.raised", finding: { ...finding, kind: "self" } });
  });
}

/** The Router's model, on the Watchdog's own budget. When it cannot be asked, that is a finding and nothing more. */
export function createBudgetedModel({ journal, model, clock, budgetUsd }: WatchdogDeps): Model {
  return {
    findSetupProblem: () => model.findSetupProblem(),
    async complete(request: ModelRequest, signal: AbortSignal): Promise<Completion> {
      try {
        const { costUsd, inputTokens, outputTokens } = journal.view.days.containing(clock.now()).watchdog;
        if (costUsd >= budgetUsd()) throw new Error(`It has used today's budget of ${formatDollarLimit(budgetUsd())}.`);
        if (inputTokens + outputTokens >= MAX_TOKENS_PER_DAY)
          throw new Error(`It has used today's ${formatCount(MAX_TOKENS_PER_DAY, "token")}.`);
        const completion = await model.complete(request, signal);
        await journal.commitWithRetry(
          (transaction) =>
            transaction.emit(
              { type: "model.called", ticket: null, model: completion.model, spend: completion.spend, watchdog: true },
              ...clearFindings(transaction.view.findings.openOfKind("self")),
            ),
          signal,
        );
        return completion;
      } catch (error) {
        signal.throwIfAborted();
        await raiseModelFailureFinding(journal, getErrorMessage(error));
        throw new WatchdogModelError(getErrorMessage(error));
      }
    },
  };
}
