import type { Bell } from "./bell";
import type { Clock } from "./clock";
import { messageOf } from "./refusal";

const RETRY_MS = 3000;

/** Shows a trouble that Superagent keeps trying to get past, or with undefined, that it is over. */
export type Alert = (message: string | undefined) => void;

/** Does `work` now and after every ring, until the signal is aborted. Work that throws is tried again. */
export async function loop(
  { bell, clock, alert }: { bell: Bell; clock: Clock; alert: Alert },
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
      if (running()) alert(messageOf(error));
      await clock.sleep(RETRY_MS, signal);
    }
  }
}

/** Does `work` after every pause of `ms`, until the signal is aborted. A machine's sleep is only one long pause. */
export async function every(
  { ms, clock, alert }: { ms: number; clock: Clock; alert: Alert },
  signal: AbortSignal,
  work: () => Promise<void>,
): Promise<void> {
  for (await clock.sleep(ms, signal); !signal.aborted; await clock.sleep(ms, signal)) {
    await work().then(
      () => alert(undefined),
      (error: unknown) => signal.aborted || alert(messageOf(error)),
    );
  }
}

/** A stop must not wait for something that has hung. */
export function orAbort<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
