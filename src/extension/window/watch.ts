import type * as vscode from "vscode";
import { systemClock } from "../../adapters/clock";
import type { ApiClient, ChangeNotice } from "../../api/methods";
import { type Alert, runOnEachWake } from "../../lib/loops";
import { WakeSignal } from "../../lib/wake-signal";

const MIN_INTERVAL_MS = 100;

export interface ChangeWatcher {
  refresh(): void;
  dispose(): void;
}

/** Runs `refresh` now and after changes, one run at a time, and at most ten times a second. */
export function watchChanges(
  client: ApiClient,
  {
    alert,
    concerns = ({ session }) => session === undefined,
  }: { alert: Alert; concerns?: (change: ChangeNotice) => boolean },
  refresh: () => Promise<void>,
): ChangeWatcher {
  const bell = new WakeSignal();
  const disposed = new AbortController();
  const unsubscribe = client.onChange((change) => concerns(change) && bell.notify());
  void runOnEachWake({ bell, clock: systemClock, alert }, disposed.signal, async () => {
    await refresh();
    await systemClock.sleep(MIN_INTERVAL_MS, disposed.signal);
  });
  return {
    refresh: bell.notify,
    dispose(): void {
      unsubscribe();
      disposed.abort();
    },
  };
}

/** Writes each new trouble once. */
export function alertToLog(log: vscode.LogOutputChannel): Alert {
  let last: string | undefined;
  return (message) => {
    if (message && message !== last) log.error(message);
    last = message;
  };
}
