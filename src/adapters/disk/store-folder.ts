import { existsSync } from "node:fs";
import { readFile, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import type { Blobs } from "../../domain/attachment";
import { STORE_VERSION } from "../../domain/event";
import { type Cache, type Log, withAppend } from "../../domain/log";
import { onceEach } from "../../domain/once";
import { ifMissing, Refusal } from "../../domain/refusal";
import { replaceFile, writeRefusal } from "./durable";
import { fileBlobs } from "./file-blobs";
import { fileCache } from "./file-cache";
import { FileLog } from "./file-log";

const Label = z.object({ version: z.int().positive() });

export interface Storage {
  journal: Log;
  viewCache: Cache;
  attachments: Blobs;
  /** Every caller gets the same log, so that readers see what its Worker appends. */
  session(id: string): Promise<Log>;
  freeBytes(): Promise<number>;
}

/** Opens one repository's store. The caller holds its lock. */
export async function openStoreFolder(folder: string, repository: string): Promise<Storage> {
  const version = await readVersion(folder);
  const stamp = onceEach(() => writeVersion(folder, repository));
  if (version === undefined) await stamp("");
  // A store that is only read stays as it is, so that the release which wrote it can still open it.
  const open = async (...path: string[]): Promise<Log> => {
    const log = await FileLog.open(join(folder, ...path));
    return version === STORE_VERSION ? log : withAppend(log, (records) => stamp("").then(() => log.append(records)));
  };
  return {
    journal: await open("journal"),
    viewCache: fileCache(join(folder, "view.cache")),
    attachments: fileBlobs(join(folder, "attachments")),
    session: onceEach((id) => open("sessions", id)),
    freeBytes: () => statfs(folder).then(({ bavail, bsize }) => bavail * bsize),
  };
}

/** The file that is there once the store has been copied to a hub. */
export function movedMark(folder: string): string {
  return join(folder, "moved");
}

/** Work on both copies would do the same tickets twice. */
export function refuseIfMoved(folder: string): void {
  if (!existsSync(movedMark(folder))) return;
  throw new Refusal(
    `This repository's store has moved to a hub. Set SUPERAGENT_HUB, or run "Superagent: Attach to a Hub". To go on from the old copy instead, delete ${movedMark(folder)}.`,
  );
}

async function writeVersion(folder: string, repository: string): Promise<void> {
  try {
    // The store may lie inside a checkout, such as a home folder under git.
    await writeFile(join(folder, ".gitignore"), "*\n");
    await replaceFile(join(folder, "store.json"), `${JSON.stringify({ version: STORE_VERSION, repository })}\n`);
  } catch (error) {
    throw writeRefusal(folder, error);
  }
}

/** Undefined for a new store. Refuses one that a newer release has written. */
async function readVersion(folder: string): Promise<number | undefined> {
  const path = join(folder, "store.json");
  const text = await readFile(path, "utf8").catch(ifMissing);
  if (text === undefined) return undefined;
  let version: number;
  try {
    ({ version } = Label.parse(JSON.parse(text)));
  } catch {
    throw new Refusal(`${path} is damaged, so the store's version is unknown. Restore it from a backup.`);
  }
  if (version > STORE_VERSION) {
    throw new Refusal(
      `The store in ${folder} was written by a newer Superagent (format ${version}; this one reads ${STORE_VERSION}). Update Superagent. The store has not been changed.`,
    );
  }
  return version;
}
