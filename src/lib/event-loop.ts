import { setImmediate } from "node:timers/promises";
import { createMutex } from "./mutex";

/** The returned function resolves for one of its callers in each turn of the event loop. */
export function createEventLoopQueue(): () => Promise<void> {
  const mutex = createMutex();
  return () => mutex(() => setImmediate());
}

/**
 * Call this before a few milliseconds of synchronous work that many tickets may start at once, so that their work does
 * not add up to one long pause of the editor's extension host.
 */
export const waitForOwnTurn = createEventLoopQueue();
