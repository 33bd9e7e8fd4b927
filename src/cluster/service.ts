import type { Hub } from "../api/hub-socket";
import type { Configuration } from "../host/configuration";
import type { Settings } from "../host/settings";
import type { Site } from "../host/site";

/** What a hub, a loop or a device is started with. Each runs until the signal is aborted. */
export interface Service {
  site: Site;
  configuration: Configuration & { settings: Settings };
  signal: AbortSignal;
}

export interface Attached extends Service {
  hub: Hub;
}

/** Runs the parts until one ends or the signal is aborted, and then ends the others. Rejects with the first error. */
export async function together(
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
