import { existsSync } from "node:fs";
import { readFile, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { STORE_VERSION } from "../../domain/event";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import { memoizeAsync } from "../../lib/memoize";
import type { BlobStore } from "../../ports/blob-store";
import type { ByteCache } from "../../ports/cache";
import { type Log, overrideAppend } from "../../ports/log";
import { diskWriteError, replaceFileAtomically } from "./durable";
import { createFileBlobs } from "./file-blobs";
import { createFileCache } from "./file-cache";
import { FileLog } from "./file-log";

const StoreVersionFile = z.object({ version: z.int().positive() });

export interface RepositoryStorage {
  journal: Log;
  viewCache: ByteCache;
  attachments: BlobStore;
  /** Every caller gets the same log for a session, so that readers see what the session's Worker appends. */
  session(id: string): Promise<Log>;
  freeBytes(): Promise<number>;
}

/** Opens one repository's store. The caller must hold the store's lock. */
export async function openStoreFolder(folder: string, repository: string): Promise<RepositoryStorage> {
  const version = await readVersion(folder);
  const writeVersionOnce = memoizeAsync(() => writeVersion(folder, repository));
  if (version === undefined) await writeVersionOnce(folder);
  const openLog = async (...path: string[]): Promise<Log> => {
    const log = await FileLog.open(join(folder, ...path));
    if (version === STORE_VERSION) return log;
    // An older store gets the new version only at its first write. Until then the release that wrote it can still open it.
    return overrideAppend(log, (records) => writeVersionOnce(folder).then(() => log.append(records)));
  };
  return {
    journal: await openLog("journal"),
    viewCache: createFileCache(join(folder, "view.cache")),
    attachments: createFileBlobs(join(folder, "attachments")),
    session: memoizeAsync((id) => openLog("sessions", id)),
    freeBytes: () => statfs(folder).then(({ bavail, bsize }) => bavail * bsize),
  };
}

/** The marker file exists once the store has been copied to a hub. */
export function movedMarkerPath(folder: string): string {
  return join(folder, "moved");
}

/** A store that has moved to a hub must not be used, because both copies would work on the same tickets. */
export function assertStoreNotMoved(folder: string): void {
  if (!existsSync(movedMarkerPath(folder))) return;
  throw new UserError(
    `This repository's store has moved to a hub. Set SUPERAGENT_HUB, or run "Superagent: Attach to a Hub". To keep using the old copy instead, delete ${movedMarkerPath(folder)}.`,
  );
}

async function writeVersion(folder: string, repository: string): Promise<void> {
  try {
    // The store may lie inside a checkout, such as a home folder under git.
    await writeFile(join(folder, ".gitignore"), "*\n");
    await replaceFileAtomically(
      join(folder, "store.json"),
      `${JSON.stringify({ version: STORE_VERSION, repository })}\n`,
    );
  } catch (error) {
    throw diskWriteError(folder, error);
  }
}

/** Returns undefined for a new store, and throws for a store that a newer release has written. */
async function readVersion(folder: string): Promise<number | undefined> {
  const path = join(folder, "store.json");
  const text = await readFile(path, "utf8").catch(ignoreMissingFile);
  if (text === undefined) return undefined;
  let version: number;
  try {
    ({ version } = StoreVersionFile.parse(JSON.parse(text)));
  } catch {
    throw new UserError(`${path} is damaged, so the store's version is unknown. Restore it from a backup.`);
  }
  if (version > STORE_VERSION) {
    throw new UserError(
      `The store in ${folder} was written by a newer Superagent (format ${version}; this one reads ${STORE_VERSION}). Update Superagent. The store has not been changed.`,
    );
  }
  return version;
}
