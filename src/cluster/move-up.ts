import { existsSync } from "node:fs";
import { readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { tryLock } from "../adapters/disk/lock";
import { movedMark, openStoreFolder } from "../adapters/disk/store-folder";
import type { Log } from "../domain/log";
import { ifMissing, Refusal } from "../domain/refusal";
import type { Site } from "../host/site";
import type { Database } from "./postgres/database";
import { claim, openStorage } from "./postgres/storage";

const PAGE = 200;

export interface Moved {
  records: number;
  sessions: number;
  attachments: number;
}

/** Copies a store in one transaction. It stays on disk, where its worktrees go on serving this machine's device. */
export async function moveUp({ store, checkout }: Site, database: Database): Promise<Moved> {
  if (!existsSync(join(store, "journal"))) throw new Refusal(`Nothing is stored for ${checkout.root}.`);
  const lock = await tryLock(join(store, "owner.lock"));
  if (!lock)
    throw new Refusal("This repository is in use. Close its windows and end `superagent serve`, then try again.");
  try {
    if (!(await database.tryToLead())) throw new Refusal("A hub is using the database. End it, then try again.");
    const [from, to] = [await openStoreFolder(store, checkout.repository), await openStorage(database)];
    if (to.journal.length > 0)
      throw new Refusal("The database has a history already, and two cannot be joined. Use an empty one.");
    const namesIn = async (folder: string, pattern: RegExp): Promise<string[]> =>
      ((await readdir(join(store, folder)).catch(ifMissing)) ?? []).filter((name) => pattern.test(name));
    const [sessions, attachments] = [await namesIn("sessions", /^\w+-/), await namesIn("attachments", /^[0-9a-f]+$/)];
    await database.query("BEGIN");
    await claim(database, checkout);
    await copy(from.journal, to.journal);
    for (const id of sessions) await copy(await from.session(id), await to.session(id));
    for (const id of attachments) await to.attachments.put(await from.attachments.get(id));
    await database.query("COMMIT");
    await writeFile(movedMark(store), "");
    return { records: to.journal.length, sessions: sessions.length, attachments: attachments.length };
  } finally {
    await lock.close();
  }
}

async function copy(from: Log, to: Log): Promise<void> {
  while (to.length < from.length) await to.append(await from.read(to.length, to.length + PAGE));
}
