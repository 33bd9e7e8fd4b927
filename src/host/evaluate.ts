import { systemClock } from "../adapters/clock";
import { retrying } from "../adapters/model/retry";
import { recallText } from "../core/knowledge/recall";
import standard from "../core/router/cases.jsonl?raw";
import { rehearse } from "../core/router/rehearsal";
import type { Alert } from "../domain/loop";
import { addSpend, type Model, NO_SPEND, type Spend } from "../domain/model";
import { describeIssues, messageOf, Refusal } from "../domain/refusal";
import { type Rehearsal, RoutingCase, sameChoices, type Setting } from "../domain/routing-case";

const AT_ONCE = 4;

export interface Scored extends Rehearsal {
  routingCase: RoutingCase;
  right: boolean;
}

/** JSON Lines. With no text, the cases that come with Superagent. */
export function parseCases(text: string = standard, source = "the built-in cases"): RoutingCase[] {
  return text.split("\n").flatMap((line, index) => {
    if (line.trim() === "") return [];
    try {
      const parsed = RoutingCase.safeParse(JSON.parse(line));
      if (!parsed.success) throw new Error(describeIssues(parsed.error));
      const { tickets, expect, message } = parsed.data;
      const unknown = [message.handedBackBy, ...expect.map(({ ticket }) => ticket)].find(
        (id) => id && !tickets.some((one) => one.id === id),
      );
      if (unknown) throw new Error(`its tickets do not have ${unknown}`);
      return parsed.data;
    } catch (error) {
      throw new Refusal(`${source}, line ${index + 1}: ${messageOf(error)}. Each line must be one case in JSON.`);
    }
  });
}

export async function evaluate(
  { model, alert, progress }: { model: Model; alert: Alert; progress: (scored: Scored) => void },
  cases: RoutingCase[],
  setting: Setting,
  interrupted: AbortSignal,
): Promise<{ scored: Scored[]; spend: Spend; model: string }> {
  const total = { spend: NO_SPEND, model: "" };
  const patient = retrying(() => model, systemClock, alert);
  const counting: Model = {
    problem: () => model.problem(),
    async complete(request, signal): ReturnType<Model["complete"]> {
      const completion = await patient.complete(request, signal);
      Object.assign(total, { spend: addSpend(total.spend, completion.spend), model: completion.model });
      return completion;
    },
  };
  const failed = new AbortController();
  const signal = AbortSignal.any([interrupted, failed.signal]);
  const scored: Scored[] = [];
  const waiting = cases.entries();
  const work = async (): Promise<void> => {
    for (const [index, routingCase] of waiting) {
      const outcome = await rehearse(
        { model: counting, clock: systemClock, recall: recallText },
        routingCase,
        setting,
        signal,
      );
      const { expect, reply } = routingCase;
      const right = sameChoices(outcome.choices, expect) && reply !== (outcome.replied ? "forbidden" : "required");
      progress((scored[index] = { ...outcome, routingCase, right }));
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work)).finally(() => failed.abort());
  return { scored, ...total };
}
