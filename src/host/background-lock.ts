import type { FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { tryLockFile } from "../adapters/disk/lock";

/** A background host that has been asked to stop exits within this time, even if its runtime has not closed. */
export const BACKGROUND_STOP_MS = 10_000;
const RETRY_MS = 100;

/**
 * Takes the lock that a repository's one background process holds for as long as it lives. Waits long enough for one
 * that is stopping, and then returns undefined.
 */
export async function waitForBackgroundLock(store: string): Promise<FileHandle | undefined> {
  const deadline = Date.now() + BACKGROUND_STOP_MS * 1.5;
  for (; Date.now() < deadline; await setTimeout(RETRY_MS)) {
    const lock = await tryLockFile(join(store, "background.lock"));
    if (lock) return lock;
  }
  return undefined;
}
