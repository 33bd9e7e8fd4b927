import type { ReadJobProcesses } from "./process-table";

const MAX_FREEZE_ROUNDS = 20;

/** Stops all processes before it kills any, since those that multiply would replace the killed ones. */
export async function killJobProcesses(tag: string, read: ReadJobProcesses): Promise<void> {
  const stopped = new Set<number>();
  try {
    for (let round = 0; round < MAX_FREEZE_ROUNDS; round++) {
      const found = (await read()).filter((sample) => sample.tag === tag && !stopped.has(sample.pid));
      if (found.length === 0) break;
      for (const { pid } of found) {
        sendSignal(pid, "SIGSTOP");
        stopped.add(pid);
      }
    }
  } finally {
    for (const pid of stopped) sendSignal(pid, "SIGKILL");
  }
}

function sendSignal(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // The process has ended by itself.
  }
}
