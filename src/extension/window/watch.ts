import { systemClock } from "../../adapters/clock";
import type { ApiClient, ChangeNotice } from "../../api/methods";
import { waitForOwnTurn } from "../../lib/event-loop";
import { type Alert, runOnEachWake } from "../../lib/loops";
import { WakeSignal } from "../../lib/wake-signal";
import { outputLog } from "../ui/output-log";

const MIN_INTERVAL_MS = 200;

export interface ChangeWatcher {
  refresh(): void;
  dispose(): void;
}

interface WatchOptions {
  /** Gets the error of a run that failed. By default, the error is logged. */
  alert?: Alert;
  /** By default, every change to the store is relevant, and no change to a session. */
  isRelevant?: (change: ChangeNotice) => boolean;
}

/** Runs `refresh` now and after each change, one run at a time, and at most five times a second. */
export function watchChanges(client: ApiClient, refresh: () => Promise<void>, options?: WatchOptions): ChangeWatcher {
  const { alert = logEachAlertOnce(), isRelevant = isStoreChange } = options ?? {};
  const wakeSignal = new WakeSignal();
  const disposed = new AbortController();
  const unsubscribe = client.onChange((change) => isRelevant(change) && wakeSignal.notify());
  void runOnEachWake({ wakeSignal, clock: systemClock, alert }, disposed.signal, async () => {
    // One change wakes all watchers, which together would make one long pause.
    await waitForOwnTurn();
    if (disposed.signal.aborted) return;
    await refresh();
    await systemClock.sleep(MIN_INTERVAL_MS, disposed.signal);
  });
  return {
    refresh: wakeSignal.notify,
    dispose(): void {
      unsubscribe();
      disposed.abort();
    },
  };
}

function isStoreChange({ session }: ChangeNotice): boolean {
  return session === undefined;
}

function logEachAlertOnce(): Alert {
  let last: string | undefined;
  return (message) => {
    if (message && message !== last) outputLog.error(message);
    last = message;
  };
}
