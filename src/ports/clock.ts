import type { Sleeper } from "../lib/wake-signal";

export interface Clock extends Sleeper {
  /** Returns milliseconds since the epoch. */
  now(): number;
  /** Returns a count of milliseconds that stands still while the machine sleeps. */
  awakeMs(): number;
}
