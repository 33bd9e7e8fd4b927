import { setImmediate } from "node:timers/promises";
import { createMutex } from "./mutex";

const mutex = createMutex();

/**
 * Resolves for one caller in each turn of the event loop. Call this before a few milliseconds of synchronous work that
 * many tickets may start at once, so that their work does not add up to one long pause of the editor's extension host.
 */
export function waitForOwnTurn(): Promise<void> {
  return mutex(() => setImmediate());
}
