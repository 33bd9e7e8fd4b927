import { setImmediate } from "node:timers/promises";

/** A virtual clock. One step fires one timer, and lets all that follows from it happen. */
export class Time {
  now = Date.UTC(2027, 2, 1, 9);
  timers = [];

  /** Returns a function that cancels the timer. */
  after(ms, fire) {
    const timer = { at: this.now + Math.max(0, ms), fire };
    this.timers.splice(this.timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => this.timers.includes(timer) && this.timers.splice(this.timers.indexOf(timer), 1);
  }

  wait = (ms) => new Promise((resolve) => this.after(ms, resolve));

  async step() {
    const timer = this.timers.pop();
    this.now = timer?.at ?? this.now;
    timer?.fire();
    await setImmediate();
  }

  /** The clock of one process. Once the process has died, its sleeps never end. */
  clockOf(host) {
    return {
      now: () => this.now,
      awakeMs: () => this.now,
      sleep: (ms, signal) =>
        new Promise((resolve) => {
          const wake = () => {
            cancel();
            signal?.removeEventListener("abort", wake);
            if (!host.dead) resolve();
          };
          const cancel = this.after(ms, wake);
          if (signal?.aborted) wake();
          else signal?.addEventListener("abort", wake);
        }),
    };
  }
}
