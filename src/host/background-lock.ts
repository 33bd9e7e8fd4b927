import type { FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { tryLockFile } from "../adapters/disk/lock";

/** A background host that has been asked to stop exits within this time, even if its runtime has not closed. */
export const BACKGROUND_STOP_MS = 10_000;
const RETRY_MS = 100;

/** A background process writes its id to this file, and ends once the file has been deleted. */
export function getBackgroundFile(store: string): string {
  return join(store, "background.json");
}

/** Takes the lock that a repository's one background process holds for as long as it lives. */
export function tryBackgroundLock(store: string): Promise<FileHandle | undefined> {
  return tryLockFile(join(store, "background.lock"));
}

/** Waits long enough for a background process that is stopping, and then returns undefined. */
export async function waitForBackgroundLock(store: string): Promise<FileHandle | undefined> {
  const deadline = Date.now() + BACKGROUND_STOP_MS * 1.5;
  for (; Date.now() < deadline; await setTimeout(RETRY_MS)) {
    const lock = await tryBackgroundLock(store);
    if (lock) return lock;
  }
  return undefined;
}
