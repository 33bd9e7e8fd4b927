import type * as vscode from "vscode";
import { systemClock } from "../adapters/clock";
import type { Change, Client } from "../api/table";
import { Bell } from "../domain/bell";
import { type Alert, loop } from "../domain/loop";

const SETTLE_MS = 100;

export interface Watcher {
  refresh(): void;
  dispose(): void;
}

/** Runs `refresh` now and after changes, one run at a time, and at most ten times a second. */
export function watch(
  client: Client,
  {
    alert,
    concerns = ({ session }) => session === undefined,
  }: { alert: Alert; concerns?: (change: Change) => boolean },
  refresh: () => Promise<void>,
): Watcher {
  const bell = new Bell();
  const disposed = new AbortController();
  const unsubscribe = client.onChange((change) => concerns(change) && bell.ring());
  void loop({ bell, clock: systemClock, alert }, disposed.signal, async () => {
    await refresh();
    await systemClock.sleep(SETTLE_MS, disposed.signal);
  });
  return {
    refresh: bell.ring,
    dispose(): void {
      unsubscribe();
      disposed.abort();
    },
  };
}

/** Writes each new trouble once. */
export function toLog(log: vscode.LogOutputChannel): Alert {
  let last: string | undefined;
  return (message) => {
    if (message && message !== last) log.error(message);
    last = message;
  };
}
