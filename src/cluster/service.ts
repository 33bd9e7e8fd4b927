import type { HubAccess } from "../api/transports/hub-socket";
import type { Configuration } from "../config/configuration";
import type { RepositoryPaths } from "../config/repository-paths";
import type { Settings } from "../config/settings";

/** What a hub, a loop or a device is started with. Each runs until the signal is aborted. */
export interface ServiceContext {
  site: RepositoryPaths;
  configuration: Configuration & { settings: Settings };
  signal: AbortSignal;
}

export interface HubClientContext extends ServiceContext {
  hub: HubAccess;
}

/** Runs the parts until one ends or the signal is aborted, and then ends the others. Rejects with the first error. */
export async function runUntilOneEnds(
  signal: AbortSignal,
  parts: ((signal: AbortSignal) => Promise<unknown>)[],
): Promise<void> {
  const over = new AbortController();
  const shared = AbortSignal.any([signal, over.signal]);
  const errors: unknown[] = [];
  await Promise.all(
    parts.map((part) =>
      part(shared)
        .catch((error: unknown) => shared.aborted || errors.push(error))
        .finally(() => over.abort()),
    ),
  );
  if (errors.length > 0) throw errors[0];
}
