import { setTimeout } from "node:timers/promises";
import type { Clock } from "../ports/clock";

export const systemClock: Clock = {
  now: () => Date.now(),
  awakeMs: () => performance.now(),
  sleep: (ms, signal) => setTimeout(Math.max(0, ms), undefined, { signal }).catch(() => undefined),
};
