import { type Alert, runPeriodically } from "../../lib/loops";
import { createBudgetedModel, WatchdogModelError } from "./budgeted-model";
import { WATCHDOG_TICK_MS } from "./deps";
import { DriftChecker } from "./drift-checker";
import { HealthMonitor } from "./health-monitor";
import { RouterTuner, type RouterTunerDeps } from "./router-tuner";
import { WorkerMonitor } from "./worker-monitor";

const TUNE_INTERVAL_MS = 300_000;

/** Watches until the signal is aborted. Each duty has a loop of its own, so that none waits for, or fails with, another. */
export async function runWatchdog(
  parts: RouterTunerDeps,
  alertFor: (source: string) => Alert,
  signal: AbortSignal,
): Promise<void> {
  const model = createBudgetedModel(parts);
  const [health, workers] = [new HealthMonitor(parts), new WorkerMonitor(parts)];
  const [reviewer, tuner] = [new DriftChecker(parts, model), new RouterTuner(parts, model)];
  const duty = (name: string, ms: number, work: () => Promise<void>): Promise<void> => {
    const alert: Alert = (message) =>
      alertFor(name)(message && `The Watchdog could not ${name}. Work goes on. ${message}`);
    return runPeriodically({ ms, clock: parts.clock, alert }, signal, () => work().catch(ignoreModelError));
  };
  await Promise.all([
    duty("check the system", WATCHDOG_TICK_MS, () => health.tick()),
    duty("check a Worker", WATCHDOG_TICK_MS, () => workers.tick()),
    duty("review a ticket", WATCHDOG_TICK_MS, async () => {
      if (parts.mayAskModel()) await reviewer.checkDueTickets(workers.watched, signal);
    }),
    duty("draft a change", TUNE_INTERVAL_MS, () => tuner.tune(signal)),
  ]);
}

function ignoreModelError(error: unknown): void {
  if (!(error instanceof WatchdogModelError)) throw error;
}
