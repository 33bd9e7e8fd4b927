import type { Clock } from "../ports/clock";
import { getErrorMessage } from "./errors";
import type { WakeSignal } from "./wake-signal";

const RETRY_DELAY_MS = 3000;

/** Shows a trouble that Superagent keeps trying to get past, or with undefined, that it is over. */
export type Alert = (message: string | undefined) => void;

/** Does `work` now and after every ring, until the signal is aborted. Work that throws is tried again. */
export async function runOnEachWake(
  { bell, clock, alert }: { bell: WakeSignal; clock: Clock; alert: Alert },
  signal: AbortSignal,
  work: () => Promise<void>,
): Promise<void> {
  const running = (): boolean => !signal.aborted;
  while (running()) {
    try {
      await work();
      alert(undefined);
      await bell.wait(signal);
    } catch (error) {
      if (running()) alert(getErrorMessage(error));
      await clock.sleep(RETRY_DELAY_MS, signal);
    }
  }
}

/** Does `work` after every pause of `ms`, until the signal is aborted. A machine's sleep is only one long pause. */
export async function runPeriodically(
  { ms, clock, alert }: { ms: number; clock: Clock; alert: Alert },
  signal: AbortSignal,
  work: () => Promise<void>,
): Promise<void> {
  for (await clock.sleep(ms, signal); !signal.aborted; await clock.sleep(ms, signal)) {
    await work().then(
      () => alert(undefined),
      (error: unknown) => signal.aborted || alert(getErrorMessage(error)),
    );
  }
}
