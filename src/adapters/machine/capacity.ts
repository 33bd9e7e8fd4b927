import { execFile } from "node:child_process";
import { availableParallelism, cpus, freemem, totalmem } from "node:os";
import { promisify } from "node:util";

const BYTES_PER_BUILD = 1_000_000_000;
const MIN_INTERVAL_MS = 1000;
const MAX_INTERVAL_MS = 30_000;

export interface MachineCapacity {
  countFreeCores(): number;
  readAvailableMemory(): Promise<number>;
}

/** Returns how many builds the machine has room for, which is at least one, and what it lacks for one more. */
export async function countAffordableBuilds(
  capacity: MachineCapacity,
): Promise<{ count: number; lacksMemory: boolean }> {
  const byCores = capacity.countFreeCores();
  const byMemory = Math.floor((await capacity.readAvailableMemory()) / BYTES_PER_BUILD);
  return { count: Math.max(1, Math.min(byCores, byMemory)), lacksMemory: byMemory < byCores };
}

export function createSystemCapacity(): MachineCapacity {
  let last = { atMs: -Infinity, userMs: 0, idleCores: Infinity };
  return {
    readAvailableMemory,
    countFreeCores(): number {
      const atMs = performance.now();
      const elapsedMs = atMs - last.atMs;
      // Only Linux leaves low-priority processes, such as tickets' commands, out of the user time.
      if (process.platform === "linux" && elapsedMs >= MIN_INTERVAL_MS) {
        // In a container these are all of the host's cores, which may be more than this process can use.
        const cores = cpus();
        const userMs = cores.reduce((sum, { times }) => sum + times.user, 0);
        const busyCores = elapsedMs > MAX_INTERVAL_MS ? 0 : Math.floor((userMs - last.userMs) / elapsedMs);
        last = { atMs, userMs, idleCores: cores.length - busyCores };
      }
      return Math.min(availableParallelism(), last.idleCores);
    },
  };
}

/** On macOS, `freemem` leaves out the caches that the system would give up, and so is always low. */
async function readAvailableMemory(): Promise<number> {
  if (process.platform !== "darwin") return freemem();
  const reading = promisify(execFile)("/usr/sbin/sysctl", ["-n", "kern.memorystatus_level"]);
  const percent = await reading.then(({ stdout }) => Number(stdout)).catch(() => 0);
  return percent > 0 ? (totalmem() * percent) / 100 : freemem();
}
