import { existsSync, statSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { join } from "node:path";
import type { RepositoryStorage } from "../adapters/disk/store-folder";
import { UserError } from "../lib/errors";
import { type Log, overrideAppend } from "../ports/log";

interface GuardedStore {
  storage: RepositoryStorage;
  /** Returns the error to show once the store has been deleted, and undefined until then. */
  deletionError: () => UserError | undefined;
}

/** Stops all writes once the store is deleted. The lock goes with it, so another process may own a new store there. */
export async function guardStore(folder: string, lock: FileHandle, storage: RepositoryStorage): Promise<GuardedStore> {
  const { ino } = await lock.stat({ bigint: true });
  const isIntact = (): boolean =>
    statSync(join(folder, "owner.lock"), { bigint: true, throwIfNoEntry: false })?.ino === ino &&
    (storage.journal.length === 0 || existsSync(join(folder, "journal")));
  const error = new UserError(
    `The store in ${folder}, or a part of it, has been deleted, so Superagent has ended its work here. The tickets' branches are still in the repository. Restore the store from a backup if you need it, then start Superagent again or reload the window.`,
  );
  let isDeleted = false;
  const deletionError = (): UserError | undefined => {
    isDeleted ||= !isIntact();
    return isDeleted ? error : undefined;
  };
  const guardLog = (log: Log): Log =>
    overrideAppend(log, (records) => (deletionError() ? Promise.reject(error) : log.append(records)));
  const { viewCache } = storage;
  return {
    deletionError,
    storage: {
      ...storage,
      journal: guardLog(storage.journal),
      session: async (id) => guardLog(await storage.session(id)),
      viewCache: { ...viewCache, write: (bytes) => (deletionError() ? Promise.resolve() : viewCache.write(bytes)) },
    },
  };
}
