import initSqlJs from "sql.js";
import type { ByteCache } from "../ports/cache";
import type { Log } from "../ports/log";
import { SqlDatabase } from "./table";
import { VIEW_VERSION } from "./view";

const SPARE_BYTES = 2_000_000;

export interface ViewSnapshot {
  sql: SqlDatabase;
  /** How many of the journal's records the database reflects. */
  revision: number;
}

/** A stamp holds the view's version and the last record, so that a snapshot never meets a different journal. */
async function snapshotStamp(log: Log, revision: number): Promise<string> {
  return JSON.stringify([VIEW_VERSION, await log.read(revision - 1, revision)]);
}

/** Returns the saved view if it still fits the journal, and an empty view otherwise. */
export async function loadSnapshot(cache: ByteCache, log: Log): Promise<ViewSnapshot> {
  const [{ Database }, bytes] = await Promise.all([initSqlJs(), cache.read()]);
  if (bytes) {
    const sql = new SqlDatabase(new Database(bytes));
    const [revision, saved] = sql.query("SELECT revision, stamp FROM snapshot")[0] as [number, string];
    if (revision <= log.length && saved === (await snapshotStamp(log, revision))) return { sql, revision };
    sql.close();
  }
  return emptySnapshot();
}

export async function emptySnapshot(): Promise<ViewSnapshot> {
  const sql = new SqlDatabase(new (await initSqlJs()).Database());
  sql.query("CREATE TABLE snapshot (id PRIMARY KEY, revision, stamp)");
  return { sql, revision: 0 };
}

export async function saveSnapshot(cache: ByteCache, log: Log, { sql, revision }: ViewSnapshot): Promise<void> {
  sql.query("REPLACE INTO snapshot VALUES (1, ?, ?)", revision, await snapshotStamp(log, revision));
  // sql.js copies the whole database when it outgrows what was loaded, so the snapshot includes free pages.
  sql.query(`CREATE TABLE spare AS SELECT zeroblob(${SPARE_BYTES})`);
  sql.query("DROP TABLE spare");
  await cache.write(sql.export());
}
