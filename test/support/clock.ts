import { setTimeout } from "node:timers/promises";

const TICK_MS = 30_000;
/** The pauses of the Watchdog's loops, and of expiry. */
const PERIODS = [TICK_MS, 300_000, 3_600_000];

/** Time stands still but for `pass`, which lets each periodic duty end before it goes on. */
export function manualClock(start = new Date(2027, 2, 1, 9).getTime()) {
  let now = start;
  const sleepers = new Set();
  /** The runtime's own signal, on which all duties sleep. */
  let lasting;
  const duties = () => [...sleepers].filter(({ ms, signal }) => signal === lasting && PERIODS.includes(ms)).length;
  const jump = async (ms) => {
    const before = duties();
    now += ms;
    for (const sleeper of [...sleepers]) if (sleeper.until <= now) sleeper.wake();
    do await setTimeout(0);
    while (duties() < before);
  };
  return {
    now: () => now,
    awakeMs: () => now - start,
    sleep: (ms, signal) =>
      new Promise((resolve) => {
        if (signal.aborted || ms <= 0) return resolve();
        if (ms === PERIODS.at(-1)) lasting ??= signal;
        const wake = () => {
          signal.removeEventListener("abort", wake);
          sleepers.delete(sleeper);
          resolve();
        };
        const sleeper = { ms, signal, until: now + ms, wake };
        sleepers.add(sleeper);
        signal.addEventListener("abort", wake);
      }),
    /** As when a laptop's lid was closed for so long. */
    jump,
    async pass(minutes) {
      for (let tick = 0; tick < (minutes * 60_000) / TICK_MS; tick++) await jump(TICK_MS);
    },
  };
}
