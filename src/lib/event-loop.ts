import { setImmediate } from "node:timers/promises";
import { createMutex } from "./mutex";

/** The returned function resolves for one of its callers at a time, with a turn of the event loop before each. */
export function createEventLoopQueue(): () => Promise<void> {
  const mutex = createMutex();
  // In a callback for I/O, a single `setImmediate` would resolve in the same turn.
  return () => mutex(() => setImmediate().then(() => setImmediate()));
}

/**
 * Call this before a few milliseconds of synchronous work that many tickets may start at once, so that their work does
 * not add up to one long pause of the editor's extension host.
 */
export const waitForOwnTurn = createEventLoopQueue();
