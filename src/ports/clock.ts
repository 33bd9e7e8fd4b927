export interface Clock {
  /** Returns milliseconds since the epoch. */
  now(): number;
  /** Returns a count of milliseconds that stands still while the machine sleeps. */
  awakeMs(): number;
  /** Resolves when the time has passed or the signal is aborted, whichever comes first. */
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}
