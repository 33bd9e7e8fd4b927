import { type Alert, every } from "../../domain/loop";
import { CannotAsk, metered } from "./ask";
import { HealthWatch } from "./health";
import { TICK_MS } from "./parts";
import { Reviewer } from "./review";
import { Tuner, type TunerParts } from "./tuner";
import { WorkerWatch } from "./workers";

const TUNE_MS = 300_000;

/** Watches until the signal is aborted. Each duty has a loop of its own, so that none waits for, or fails with, another. */
export async function runWatchdog(
  parts: TunerParts,
  alertFor: (source: string) => Alert,
  signal: AbortSignal,
): Promise<void> {
  const model = metered(parts);
  const [health, workers] = [new HealthWatch(parts), new WorkerWatch(parts)];
  const [reviewer, tuner] = [new Reviewer(parts, model), new Tuner(parts, model)];
  const duty = (name: string, ms: number, work: () => Promise<void>): Promise<void> => {
    const alert: Alert = (message) =>
      alertFor(name)(message && `The Watchdog could not ${name}. Work goes on. ${message}`);
    return every({ ms, clock: parts.clock, alert }, signal, () => work().catch(unlessFound));
  };
  await Promise.all([
    duty("check the system", TICK_MS, () => health.tick()),
    duty("check a Worker", TICK_MS, () => workers.tick()),
    duty("review a ticket", TICK_MS, async () => {
      if (parts.mayAsk()) await reviewer.reviewDue(workers.watched, signal);
    }),
    duty("draft a change", TUNE_MS, () => tuner.tune(signal)),
  ]);
}

function unlessFound(error: unknown): void {
  if (!(error instanceof CannotAsk)) throw error;
}
