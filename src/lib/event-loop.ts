import { setImmediate } from "node:timers/promises";
import { createMutex } from "./mutex";

/** Waits for one whole turn of the event loop. In a callback for I/O, one `setImmediate` would resolve in the same turn. */
export async function waitForWholeTurn(): Promise<void> {
  await setImmediate();
  await setImmediate();
}

/** The returned function resolves for one of its callers at a time, with a turn of the event loop before each. */
export function createEventLoopQueue(): () => Promise<void> {
  const mutex = createMutex();
  return () => mutex(waitForWholeTurn);
}

/**
 * Call this before a few milliseconds of synchronous work that many tickets may start at once, so that their work does
 * not add up to one long pause of the editor's extension host.
 */
export const waitForOwnTurn = createEventLoopQueue();
