import { existsSync } from "node:fs";
import { readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { tryLockFile } from "../../adapters/disk/lock";
import { movedMarkerPath, openStoreFolder } from "../../adapters/disk/store-folder";
import type { RepositoryPaths } from "../../config/repository-paths";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import type { Log } from "../../ports/log";
import type { PostgresDatabase } from "./database";
import { claimDatabase, openPostgresStorage } from "./storage";

const RECORDS_PER_PAGE = 200;

type MoveUpCounts = Record<"records" | "sessions" | "attachments", number>;

/** Copies a store in one transaction. The folder stays on disk, so that a device here can keep using its worktrees. */
export async function copyStoreToDatabase(paths: RepositoryPaths, database: PostgresDatabase): Promise<MoveUpCounts> {
  const { store, checkout } = paths;
  if (!existsSync(join(store, "journal"))) throw new UserError(`Nothing is stored for ${checkout.root}.`);
  const lock = await tryLockFile(join(store, "owner.lock"));
  if (!lock)
    throw new UserError("This repository is in use. Close its windows and end `superagent serve`, then try again.");
  try {
    if (!(await database.tryLockForWriting()))
      throw new UserError("A hub is using the database. End it, then try again.");
    const from = await openStoreFolder(store, checkout.repository);
    const to = await openPostgresStorage(database);
    if (to.journal.length > 0)
      throw new UserError("The database has a history already, and two cannot be merged. Use an empty database.");
    const listFolder = async (folder: string, pattern: RegExp): Promise<string[]> =>
      ((await readdir(join(store, folder)).catch(ignoreMissingFile)) ?? []).filter((name) => pattern.test(name));
    const sessions = await listFolder("sessions", /^\w+-/);
    const attachments = await listFolder("attachments", /^[0-9a-f]+$/);
    await database.query("BEGIN");
    await claimDatabase(database, checkout);
    await copyLog(from.journal, to.journal);
    for (const id of sessions) await copyLog(await from.session(id), await to.session(id));
    for (const id of attachments) await to.blobs.put(id, await from.attachments.get(id));
    await database.query("COMMIT");
    await writeFile(movedMarkerPath(store), "");
    return { records: to.journal.length, sessions: sessions.length, attachments: attachments.length };
  } finally {
    await lock.close();
  }
}

async function copyLog(from: Log, to: Log): Promise<void> {
  while (to.length < from.length) await to.append(await from.read(to.length, to.length + RECORDS_PER_PAGE));
}
