import type { ChildProcess } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { constants, getPriority, setPriority } from "node:os";

/** This gives a third of an ordinary process's share. With less, tests would time out whenever the machine is busy. */
const NICENESS = 5;

/**
 * Sets `$nice` to the words that start a program at low priority. Linux may share the processor by session, whatever the
 * niceness, so the session's is set too. If memory runs out, Linux then also kills the command before other programs.
 */
export const LOW_PRIORITY_SCRIPT = `
{ echo ${NICENESS} >/proc/self/autogroup; echo 500 >/proc/self/oom_score_adj; } 2>/dev/null
nice=; command -v nice >/dev/null && nice="nice -n ${NICENESS}"`;

/** The child's later children inherit the priority. */
export function lowerPriority({ pid }: ChildProcess): void {
  const priority = process.platform === "win32" ? constants.priority.PRIORITY_BELOW_NORMAL : NICENESS;
  try {
    if (pid !== undefined) setPriority(pid, Math.max(priority, getPriority()));
  } catch {
    // The child has ended already.
  }
}

/** Lowers the share of this process's whole session, on a Linux that shares the processor by session. */
export function lowerSessionPriority(): Promise<void> {
  return writeFile("/proc/self/autogroup", String(NICENESS), { flag: "r+" }).catch(() => undefined);
}
