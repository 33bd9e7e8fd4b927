import type { Configuration } from "../config/configuration";
import type { RepositoryPaths } from "../config/repository-paths";
import type { Settings } from "../config/settings";
import type { HubAccess } from "../domain/team";

/** What a hub, a loop or a device is started with. Each of them runs until the signal is aborted. */
export interface ServiceContext {
  paths: RepositoryPaths;
  configuration: Configuration & { settings: Settings };
  signal: AbortSignal;
}

export interface HubClientContext extends ServiceContext {
  hub: HubAccess;
}

/** Runs the tasks until one ends or the signal is aborted, and then ends the others. Rejects with the first error. */
export async function runUntilOneEnds(
  signal: AbortSignal,
  tasks: ((signal: AbortSignal) => Promise<unknown>)[],
): Promise<void> {
  const oneEnded = new AbortController();
  const sharedSignal = AbortSignal.any([signal, oneEnded.signal]);
  const errors: unknown[] = [];
  const keepError = (error: unknown): void => {
    if (!sharedSignal.aborted) errors.push(error);
  };
  const running = tasks.map((task) => task(sharedSignal).catch(keepError));
  await Promise.all(running.map((task) => task.finally(() => oneEnded.abort())));
  if (errors.length > 0) throw errors[0];
}
