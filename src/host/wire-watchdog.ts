import type { Configuration } from "../config/configuration";
import { recallForModel } from "../core/knowledge/recall";
import { runTriggerExpiry } from "../core/knowledge/trigger-expiry";
import { buildPastCase, currentRoutingContext, overruled } from "../core/router/replay/past-cases";
import { replayRoutingCase } from "../core/router/replay/replay-case";
import type { WatchdogDeps } from "../core/watchdog/deps";
import type { RoutingHistory } from "../core/watchdog/router-tuner";
import { runWatchdog } from "../core/watchdog/watchdog";
import { needId } from "../domain/tickets/need";
import type { Alert } from "../lib/loops";
import type { WorktreeHost } from "../ports/worktree-host";

export interface WatchdogWiringDeps extends Omit<WatchdogDeps, "model" | "mayAskModel" | "budgetUsd"> {
  device: WorktreeHost;
  configuration: () => Configuration;
  alertFor: (source: string) => Alert;
}

/** Wires what looks after the system over months, and runs it until the signal is aborted. */
export async function wireWatchdog(parts: WatchdogWiringDeps, signal: AbortSignal): Promise<void> {
  const { journal, clock, device, configuration, alertFor } = parts;
  const { view } = journal;
  const hindsight: RoutingHistory = {
    overruledTriggers: (limit) => overruled(view, limit),
    buildPastCase: (trigger) => buildPastCase(view, trigger),
    async replay(routingCase, advice, model, stopped): ReturnType<RoutingHistory["replay"]> {
      const setting = currentRoutingContext(view, (await device.readSpecialists()).specialists);
      return replayRoutingCase(
        { model, clock, recall: recallForModel },
        routingCase,
        { ...setting, advice: [...setting.advice, advice] },
        stopped,
      );
    },
  };
  const mayAsk = (): boolean => {
    const { watchdog, model, budgets } = configuration();
    const waits =
      model.findSetupProblem() ?? view.needs.find(needId.model) ?? view.overDayBudget(budgets.day, clock.now());
    return watchdog.usd > 0 && !waits;
  };
  await Promise.all([
    runTriggerExpiry(
      { journal, clock, keepDays: () => configuration().keepIgnoredDays, alert: alertFor("expiry") },
      signal,
    ),
    runWatchdog(
      {
        ...parts,
        routingHistory: hindsight,
        mayAskModel: mayAsk,
        model: {
          findSetupProblem: () => configuration().model.findSetupProblem(),
          complete: (request, stopped) => configuration().model.complete(request, stopped),
        },
        budgetUsd: () => configuration().watchdog.usd,
        appliesDraftsAutomatically: () => configuration().watchdog.appliesDrafts,
      },
      alertFor,
      signal,
    ),
  ]);
}
