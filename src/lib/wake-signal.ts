import type { Clock } from "../ports/clock";

/** Wakes one waiter. A ring while nobody waits is kept for the next wait, so that no news is missed. */
export class WakeSignal {
  private rung = false;
  private wake: (() => void) | undefined;

  readonly notify = (): void => {
    this.rung = true;
    this.wake?.();
  };

  /** Resolves at a ring, or when the signal is aborted. */
  async wait(signal: AbortSignal): Promise<void> {
    if (!this.rung && !signal.aborted) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          signal.removeEventListener("abort", wake);
          resolve();
        };
        signal.addEventListener("abort", wake);
        this.wake = wake;
      });
    }
    if (!signal.aborted) this.rung = false;
  }

  async waitAtMost(ms: number, clock: Clock, signal: AbortSignal): Promise<void> {
    const over = new AbortController();
    void clock.sleep(ms, over.signal).then(() => over.signal.aborted || this.notify());
    await this.wait(signal);
    over.abort();
  }
}
