import { dollarLimit } from "../../domain/amounts";
import type { Completion, Model, ModelRequest } from "../../domain/model";
import { messageOf } from "../../domain/refusal";
import { count } from "../../domain/text";
import type { Journal } from "../../store/journal";
import { clearing } from "./escalate";
import type { WatchdogParts } from "./parts";

/** For a model with no price. */
const DAY_TOKENS = 3_000_000;

export class CannotAsk extends Error {
  override readonly name = "CannotAsk";
}

/** It shows as one finding until the model next answers. */
export function admitFailure(journal: Journal, problem: string): Promise<void> {
  return journal.commit((transaction) => {
    const { findings } = transaction.view;
    const finding = { id: findings.nextSeq(), evidence: [problem, "Its rules go on, and so does all work."] };
    if (findings.openOfKind("self").length === 0)
      transaction.emit({ type: "finding.raised", finding: { ...finding, kind: "self" } });
  });
}

/** The Router's model, on the Watchdog's own budget. When it cannot be asked, that is a finding and nothing more. */
export function metered({ journal, model, clock, budgetUsd }: WatchdogParts): Model {
  return {
    problem: () => model.problem(),
    async complete(request: ModelRequest, signal: AbortSignal): Promise<Completion> {
      try {
        const { costUsd, inputTokens, outputTokens } = journal.view.days.containing(clock.now()).watchdog;
        if (costUsd >= budgetUsd()) throw new Error(`It has used today's budget of ${dollarLimit(budgetUsd())}.`);
        if (inputTokens + outputTokens >= DAY_TOKENS)
          throw new Error(`It has used today's ${count(DAY_TOKENS, "token")}.`);
        const completion = await model.complete(request, signal);
        await journal.commitWhenPossible(
          (transaction) =>
            transaction.emit(
              { type: "model.called", ticket: null, model: completion.model, spend: completion.spend, watchdog: true },
              ...clearing(transaction.view.findings.openOfKind("self")),
            ),
          signal,
        );
        return completion;
      } catch (error) {
        signal.throwIfAborted();
        await admitFailure(journal, messageOf(error));
        throw new CannotAsk(messageOf(error));
      }
    },
  };
}
