import { runExpiry } from "../core/knowledge/expiry";
import { recallText } from "../core/knowledge/recall";
import { overruled, pastCase, presentSetting } from "../core/router/past-cases";
import { rehearse } from "../core/router/rehearsal";
import type { WatchdogParts } from "../core/watchdog/parts";
import type { Hindsight } from "../core/watchdog/tuner";
import { runWatchdog } from "../core/watchdog/watchdog";
import type { Holder } from "../domain/device";
import type { Alert } from "../domain/loop";
import { needId } from "../domain/need";
import type { Configuration } from "./configuration";

export interface OversightParts extends Omit<WatchdogParts, "model" | "mayAsk" | "budgetUsd"> {
  device: Holder;
  configuration: () => Configuration;
  alertFor: (source: string) => Alert;
}

/** Wires what looks after the system over months, and runs it until the signal is aborted. */
export async function runOversight(parts: OversightParts, signal: AbortSignal): Promise<void> {
  const { journal, clock, device, configuration, alertFor } = parts;
  const { view } = journal;
  const hindsight: Hindsight = {
    overruled: (limit) => overruled(view, limit),
    pastCase: (trigger) => pastCase(view, trigger),
    async rehearse(routingCase, advice, model, stopped): ReturnType<Hindsight["rehearse"]> {
      const setting = presentSetting(view, (await device.roster()).specialists);
      return rehearse(
        { model, clock, recall: recallText },
        routingCase,
        { ...setting, advice: [...setting.advice, advice] },
        stopped,
      );
    },
  };
  const mayAsk = (): boolean => {
    const { watchdog, model, budgets } = configuration();
    const waits = model.problem() ?? view.needs.find(needId.model) ?? view.overDayBudget(budgets.day, clock.now());
    return watchdog.usd > 0 && !waits;
  };
  await Promise.all([
    runExpiry({ journal, clock, keepDays: () => configuration().keepIgnoredDays, alert: alertFor("expiry") }, signal),
    runWatchdog(
      {
        ...parts,
        hindsight,
        mayAsk,
        model: {
          problem: () => configuration().model.problem(),
          complete: (request, stopped) => configuration().model.complete(request, stopped),
        },
        budgetUsd: () => configuration().watchdog.usd,
        appliesDrafts: () => configuration().watchdog.appliesDrafts,
      },
      alertFor,
      signal,
    ),
  ]);
}
