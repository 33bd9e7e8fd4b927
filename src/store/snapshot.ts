import initSqlJs from "sql.js";
import type { Cache, Log } from "../domain/log";
import { Sql } from "./table";
import { VIEW_VERSION } from "./view";

export interface Snapshot {
  sql: Sql;
  /** How many of the journal's records it reflects. */
  revision: number;
}

/** Ties a snapshot to the view's version and to the journal, so that a restored backup cannot meet a stale one. */
async function stamp(log: Log, revision: number): Promise<string> {
  return JSON.stringify([VIEW_VERSION, await log.read(revision - 1, revision)]);
}

/** The saved view if it still fits the journal, and else an empty one. */
export async function loadSnapshot(cache: Cache, log: Log): Promise<Snapshot> {
  const [{ Database }, bytes] = await Promise.all([initSqlJs(), cache.read()]);
  if (bytes) {
    const sql = new Sql(new Database(bytes));
    const [revision, saved] = sql.query("SELECT revision, stamp FROM snapshot")[0] as [number, string];
    if (revision <= log.length && saved === (await stamp(log, revision))) return { sql, revision };
    sql.close();
  }
  return emptySnapshot();
}

export async function emptySnapshot(): Promise<Snapshot> {
  const sql = new Sql(new (await initSqlJs()).Database());
  sql.query("CREATE TABLE snapshot (id PRIMARY KEY, revision, stamp)");
  return { sql, revision: 0 };
}

export async function saveSnapshot(cache: Cache, log: Log, { sql, revision }: Snapshot): Promise<void> {
  sql.query("REPLACE INTO snapshot VALUES (1, ?, ?)", revision, await stamp(log, revision));
  await cache.write(sql.export());
}
