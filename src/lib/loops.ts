import { getErrorMessage } from "./errors";
import type { Sleeper, WakeSignal } from "./wake-signal";

const RETRY_DELAY_MS = 3000;

/** Shows a problem that the program keeps retrying. Called with undefined, it clears the problem. */
export type Alert = (message: string | undefined) => void;

interface WakeLoopDeps {
  wakeSignal: WakeSignal;
  clock: Sleeper;
  alert: Alert;
}

/** Runs `work` at once and after each wake-up, until the signal is aborted. Work that throws is retried later. */
export async function runOnEachWake(deps: WakeLoopDeps, signal: AbortSignal, work: () => Promise<void>): Promise<void> {
  const { wakeSignal, clock, alert } = deps;
  const isRunning = (): boolean => !signal.aborted;
  while (isRunning()) {
    try {
      await work();
      alert(undefined);
      await wakeSignal.wait(signal);
    } catch (error) {
      if (isRunning()) alert(getErrorMessage(error));
      await clock.sleep(RETRY_DELAY_MS, signal);
    }
  }
}

interface PeriodicLoopDeps extends Pick<WakeLoopDeps, "clock" | "alert"> {
  intervalMs: number;
}

/** Runs `work` after each interval, until the signal is aborted. A machine's sleep counts as one long interval. */
export async function runPeriodically(
  { intervalMs, clock, alert }: PeriodicLoopDeps,
  signal: AbortSignal,
  work: () => Promise<void>,
): Promise<void> {
  for (await clock.sleep(intervalMs, signal); !signal.aborted; await clock.sleep(intervalMs, signal)) {
    await work().then(
      () => alert(undefined),
      (error: unknown) => signal.aborted || alert(getErrorMessage(error)),
    );
  }
}
