import { type Alert, runPeriodically } from "../../lib/loops";
import { createBudgetedModel, mayAskModel, WatchdogModelError } from "./budgeted-model";
import { WATCHDOG_TICK_MS } from "./deps";
import { DriftChecker } from "./drift-checker";
import { HealthMonitor } from "./health-monitor";
import { RouterTuner, type RouterTunerDeps } from "./router-tuner";
import { WorkerMonitor } from "./worker-monitor";

const TUNE_INTERVAL_MS = 300_000;

/** Watches until the signal is aborted. Each check has its own loop, so that none waits for or fails with another. */
export async function runWatchdog(
  deps: RouterTunerDeps,
  alertFor: (source: string) => Alert,
  signal: AbortSignal,
): Promise<void> {
  const model = createBudgetedModel(deps);
  const [health, workers] = [new HealthMonitor(deps), new WorkerMonitor(deps)];
  const [driftChecker, tuner] = [new DriftChecker(deps, model), new RouterTuner(deps, model)];
  const runCheck = (name: string, intervalMs: number, work: () => Promise<void>): Promise<void> => {
    const alert: Alert = (message) =>
      alertFor(name)(message && `The Watchdog could not ${name}. Work goes on. ${message}`);
    return runPeriodically({ intervalMs, clock: deps.clock, alert }, signal, () => work().catch(ignoreModelError));
  };
  await Promise.all([
    runCheck("check the system", WATCHDOG_TICK_MS, () => health.tick()),
    runCheck("check a Worker", WATCHDOG_TICK_MS, () => workers.tick()),
    runCheck("review a ticket", WATCHDOG_TICK_MS, async () => {
      if (mayAskModel(deps)) await driftChecker.checkDueTickets(workers.watched, signal);
    }),
    runCheck("draft a change", TUNE_INTERVAL_MS, () => tuner.tune(signal)),
  ]);
}

function ignoreModelError(error: unknown): void {
  if (!(error instanceof WatchdogModelError)) throw error;
}
