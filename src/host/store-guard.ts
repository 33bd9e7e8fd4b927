import { existsSync, statSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { join } from "node:path";
import type { StoreStorage } from "../adapters/disk/store-folder";
import { UserError } from "../lib/errors";
import { type Log, overrideAppend } from "../ports/log";

export interface GuardedStore {
  storage: StoreStorage;
  /** What to tell a person once the store is gone, and undefined until then. */
  deletionError: () => UserError | undefined;
}

/** A deleted store takes its lock with it, so another process may own a new one at the same path. This keeps out of that. */
export async function guardAgainstDeletion(
  folder: string,
  lock: FileHandle,
  storage: StoreStorage,
): Promise<GuardedStore> {
  const { ino } = await lock.stat({ bigint: true });
  const isIntact = (): boolean =>
    statSync(join(folder, "owner.lock"), { bigint: true, throwIfNoEntry: false })?.ino === ino &&
    (storage.journal.length === 0 || existsSync(join(folder, "journal")));
  const refusal = new UserError(
    `The store in ${folder}, or a part of it, has been deleted, so Superagent has ended its work here. The tickets' branches are still in the repository. Restore the store from a backup if you need it, then start Superagent again or reload the window.`,
  );
  let isLost = false;
  const loss = (): UserError | undefined => {
    isLost ||= !isIntact();
    return isLost ? refusal : undefined;
  };
  const guarded = (log: Log): Log =>
    overrideAppend(log, (records) => (loss() ? Promise.reject(refusal) : log.append(records)));
  const { viewCache } = storage;
  return {
    deletionError: loss,
    storage: {
      ...storage,
      journal: guarded(storage.journal),
      session: async (id) => guarded(await storage.session(id)),
      viewCache: { ...viewCache, write: (bytes) => (loss() ? Promise.resolve() : viewCache.write(bytes)) },
    },
  };
}
