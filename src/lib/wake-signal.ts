export interface Sleeper {
  /** Resolves when the time has passed or the signal is aborted, whichever comes first. */
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

/** Wakes one waiter. A notification while nobody waits is kept for the next wait, so that none is missed. */
export class WakeSignal {
  private isNotified = false;
  private wake: (() => void) | undefined;

  readonly notify = (): void => {
    this.isNotified = true;
    this.wake?.();
  };

  /** Resolves at a notification, or when the signal is aborted. */
  async wait(signal: AbortSignal): Promise<void> {
    if (!this.isNotified && !signal.aborted) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          signal.removeEventListener("abort", wake);
          resolve();
        };
        signal.addEventListener("abort", wake);
        this.wake = wake;
      });
    }
    if (!signal.aborted) this.isNotified = false;
  }

  async waitAtMost(ms: number, clock: Sleeper, signal: AbortSignal): Promise<void> {
    const timer = new AbortController();
    void clock.sleep(ms, timer.signal).then(() => timer.signal.aborted || this.notify());
    await this.wait(signal);
    timer.abort();
  }
}
