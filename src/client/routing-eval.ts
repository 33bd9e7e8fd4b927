import { systemClock } from "../adapters/clock";
import { withModelRetries } from "../adapters/model/retry";
import { recallForModel } from "../core/knowledge/recall";
import standard from "../core/router/cases.jsonl?raw";
import { replayRoutingCase } from "../core/router/replay/replay-case";
import { areSameChoices, RoutingCase, type RoutingContext, type RoutingReplay } from "../domain/messages/routing-case";
import { addSpend, NO_SPEND, type Spend } from "../domain/sessions/spend";
import { describeZodError, getErrorMessage, UserError } from "../lib/errors";
import type { Alert } from "../lib/loops";
import type { Model } from "../ports/model";

const CONCURRENT_CASES = 4;

export interface ScoredRoutingCase extends RoutingReplay {
  routingCase: RoutingCase;
  right: boolean;
}

/** JSON Lines. With no text, the cases that come with Superagent. */
export function parseRoutingCases(text: string = standard, source = "the built-in cases"): RoutingCase[] {
  return text.split("\n").flatMap((line, index) => {
    if (line.trim() === "") return [];
    try {
      const parsed = RoutingCase.safeParse(JSON.parse(line));
      if (!parsed.success) throw new Error(describeZodError(parsed.error));
      const { tickets, expect, message } = parsed.data;
      const unknown = [message.handedBackBy, ...expect.map(({ ticket }) => ticket)].find(
        (id) => id && !tickets.some((one) => one.id === id),
      );
      if (unknown) throw new Error(`its tickets do not have ${unknown}`);
      return parsed.data;
    } catch (error) {
      throw new UserError(
        `${source}, line ${index + 1}: ${getErrorMessage(error)}. Each line must be one case in JSON.`,
      );
    }
  });
}

export async function scoreRoutingCases(
  { model, alert, progress }: { model: Model; alert: Alert; progress: (scored: ScoredRoutingCase) => void },
  cases: RoutingCase[],
  setting: RoutingContext,
  interrupted: AbortSignal,
): Promise<{ scored: ScoredRoutingCase[]; spend: Spend; model: string }> {
  const total = { spend: NO_SPEND, model: "" };
  const patient = withModelRetries(() => model, systemClock, alert);
  const counting: Model = {
    findSetupProblem: () => model.findSetupProblem(),
    async complete(request, signal): ReturnType<Model["complete"]> {
      const completion = await patient.complete(request, signal);
      Object.assign(total, { spend: addSpend(total.spend, completion.spend), model: completion.model });
      return completion;
    },
  };
  const failed = new AbortController();
  const signal = AbortSignal.any([interrupted, failed.signal]);
  const scored: ScoredRoutingCase[] = [];
  const waiting = cases.entries();
  const work = async (): Promise<void> => {
    for (const [index, routingCase] of waiting) {
      const outcome = await replayRoutingCase(
        { model: counting, clock: systemClock, recall: recallForModel },
        routingCase,
        setting,
        signal,
      );
      const { expect, reply } = routingCase;
      const right = areSameChoices(outcome.choices, expect) && reply !== (outcome.replied ? "forbidden" : "required");
      progress((scored[index] = { ...outcome, routingCase, right }));
    }
  };
  await Promise.all(Array.from({ length: CONCURRENT_CASES }, work)).finally(() => failed.abort());
  return { scored, ...total };
}
