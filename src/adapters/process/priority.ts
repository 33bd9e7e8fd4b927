import type { ChildProcess } from "node:child_process";
import { open } from "node:fs/promises";
import { constants, getPriority, setPriority } from "node:os";
import { setTimeout } from "node:timers/promises";
import { getErrorCode } from "../../lib/errors";

/** This gives a third of an ordinary process's share. With less, tests would time out whenever the machine is busy. */
const NICENESS = 5;
/** Linux changes one session's priority in this time, on the whole machine, and refuses all others with EAGAIN. */
const SESSION_CHANGE_INTERVAL_MS = 100;

/**
 * Returns a script that sets `$nice` to the words that start a program at low priority. If memory runs out, Linux then
 * also kills that program before others.
 */
export function buildLowPriorityScript(): string {
  return `
{ echo 500 >/proc/self/oom_score_adj; } 2>/dev/null
nice=; command -v nice >/dev/null && nice="nice -n ${Math.max(0, NICENESS - getPriority())}"`;
}

/** The child's later children inherit the priority. */
export function lowerPriority({ pid }: ChildProcess): void {
  const priority = process.platform === "win32" ? constants.priority.PRIORITY_BELOW_NORMAL : NICENESS;
  try {
    if (pid !== undefined) setPriority(pid, Math.max(priority, getPriority()));
  } catch {
    // The child has ended already.
  }
}

/** Linux may share the processor by session, whatever the niceness. This lowers the share of a process's session. */
export async function lowerSessionPriority({ pid }: { pid?: number }): Promise<void> {
  const file = await open(`/proc/${pid}/autogroup`, "r+").catch(() => undefined);
  if (!file) return;
  const isTooSoon = (error: unknown): boolean => getErrorCode(error) === "EAGAIN";
  while (await file.write(String(NICENESS)).then(() => false, isTooSoon))
    await setTimeout(SESSION_CHANGE_INTERVAL_MS, undefined, { ref: false });
  await file.close();
}
