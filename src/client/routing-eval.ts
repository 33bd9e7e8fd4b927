import { systemClock } from "../adapters/clock";
import { withModelRetries } from "../adapters/model/retry";
import { recallForModel } from "../core/knowledge/recall";
import builtInCases from "../core/router/cases.jsonl?raw";
import { replayRoutingCase } from "../core/router/replay/replay-case";
import { areSameChoices, RoutingCase, type RoutingContext, type RoutingReplay } from "../domain/messages/routing-case";
import { addSpend, NO_SPEND, type Spend } from "../domain/sessions/spend";
import { getErrorMessage, parseOrThrow, UserError } from "../lib/errors";
import type { Alert } from "../lib/loops";
import type { Model } from "../ports/model";

const CONCURRENT_CASES = 4;

export interface ScoredRoutingCase extends RoutingReplay {
  routingCase: RoutingCase;
  right: boolean;
}

/** Parses JSON Lines. Without `text`, returns the cases that come with Superagent. */
export function parseRoutingCases(text: string = builtInCases, source = "the built-in cases"): RoutingCase[] {
  return text.split("\n").flatMap((line, index) => {
    if (line.trim() === "") return [];
    try {
      const routingCase = parseOrThrow(RoutingCase, JSON.parse(line));
      const { tickets, expect, message } = routingCase;
      const mentioned = [message.handedBackBy, ...expect.map(({ ticket }) => ticket)];
      const unknown = mentioned.find((id) => id && !tickets.some((ticket) => ticket.id === id));
      if (unknown) throw new Error(`its tickets do not have ${unknown}`);
      return routingCase;
    } catch (error) {
      const place = `${source}, line ${index + 1}`;
      throw new UserError(`${place}: ${getErrorMessage(error)}. Each line must be one case in JSON.`);
    }
  });
}

/** Runs the real Router on each case, several at a time, and compares its decisions with the expected ones. */
export async function scoreRoutingCases(
  { model, alert, progress }: { model: Model; alert: Alert; progress: (scored: ScoredRoutingCase) => void },
  cases: RoutingCase[],
  context: RoutingContext,
  interrupted: AbortSignal,
): Promise<{ scored: ScoredRoutingCase[]; spend: Spend; model: string }> {
  const total = { spend: NO_SPEND, model: "" };
  const retrying = withModelRetries(() => model, systemClock, alert);
  const counting: Model = {
    findSetupProblem: () => model.findSetupProblem(),
    async complete(request, signal): ReturnType<Model["complete"]> {
      const completion = await retrying.complete(request, signal);
      Object.assign(total, { spend: addSpend(total.spend, completion.spend), model: completion.model });
      return completion;
    },
  };
  const failed = new AbortController();
  const signal = AbortSignal.any([interrupted, failed.signal]);
  const scored: ScoredRoutingCase[] = [];
  const deps = { model: counting, clock: systemClock, recall: recallForModel };
  const queue = cases.entries();
  const drainQueue = async (): Promise<void> => {
    for (const [index, routingCase] of queue) {
      const outcome = await replayRoutingCase(deps, routingCase, context, signal);
      const { expect, reply } = routingCase;
      const right = areSameChoices(outcome.choices, expect) && reply !== (outcome.replied ? "forbidden" : "required");
      scored[index] = { ...outcome, routingCase, right };
      progress(scored[index]);
    }
  };
  await Promise.all(Array.from({ length: CONCURRENT_CASES }, drainQueue)).finally(() => failed.abort());
  return { scored, ...total };
}
