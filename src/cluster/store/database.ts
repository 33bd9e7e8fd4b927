import pg from "pg";
import { DATABASE_URL_VARIABLE } from "../../config/environment";
import { STORE_VERSION } from "../../domain/event";
import { getErrorMessage, UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";

/** PostgreSQL ends a session that is idle for this long, which frees the lock of a hub that is frozen or cut off. */
const IDLE_TIMEOUT_MS = 20_000;
const CONNECT_TIMEOUT_MS = 10_000;
const QUERY_TIMEOUT_MS = 60_000;

// Records are text and not jsonb, which cannot hold a NUL or half a surrogate pair.
const SCHEMA = `
  SELECT pg_advisory_xact_lock(hashtext('superagent schema'));
  CREATE TABLE IF NOT EXISTS superagent_store (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    version integer NOT NULL,
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    repository text
  );
  CREATE TABLE IF NOT EXISTS superagent_records (
    log text, position integer, record text NOT NULL, PRIMARY KEY (log, position)
  );
  CREATE TABLE IF NOT EXISTS superagent_blobs (name text PRIMARY KEY, bytes bytea NOT NULL);
  INSERT INTO superagent_store (version) VALUES (${STORE_VERSION}) ON CONFLICT DO NOTHING`;

interface PostgresStoreInfo {
  version: number;
  id: string;
  /** The repository's first commit, or null until a hub has started. */
  repository: string | null;
}

/**
 * One session with PostgreSQL, which never reconnects. The write lock belongs to this session, so a hub that has lost
 * the lock has also lost its only connection, and cannot write.
 */
export class PostgresDatabase {
  private readonly lost = new AbortController();
  /** Aborted when the session ends, before any query rejects. The last write may or may not have been saved. */
  readonly lostSignal = this.lost.signal;
  private readonly mutex = createMutex();

  private constructor(private readonly client: pg.Client) {
    client.on("error", (error) => this.lost.abort(error));
  }

  static async open(url: string): Promise<PostgresDatabase> {
    if (!/^postgres(ql)?:\/\//.test(url))
      throw new UserError(`Set ${DATABASE_URL_VARIABLE} to a URL such as postgresql://user:password@host/database.`);
    let database: PostgresDatabase | undefined;
    try {
      const client = new pg.Client({
        connectionString: url,
        connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
        query_timeout: QUERY_TIMEOUT_MS,
      });
      database = new PostgresDatabase(client);
      await client.connect();
      await database.query(`SET idle_session_timeout = ${IDLE_TIMEOUT_MS}; SET tcp_user_timeout = ${IDLE_TIMEOUT_MS}`);
      const tables = await database.query("SELECT 1 WHERE to_regclass('superagent_blobs') IS NOT NULL");
      if (tables.length === 0) await database.query(SCHEMA);
      const { version } = await database.readStoreInfo();
      if (version <= STORE_VERSION) return database;
      throw new Error(
        `a newer Superagent wrote it in format ${version}, and this one reads ${STORE_VERSION}; it has not been changed`,
      );
    } catch (error) {
      await database?.close();
      const reason = getErrorMessage(error instanceof AggregateError ? error.errors[0] : error);
      throw new UserError(
        `PostgreSQL cannot be used (${reason}). Check ${DATABASE_URL_VARIABLE}, and that the server is version 14 or later.`,
      );
    }
  }

  query<Row extends object>(text: string, values?: unknown[]): Promise<Row[]> {
    return this.mutex(async () => {
      this.lostSignal.throwIfAborted();
      try {
        return (await this.client.query<Row>(text, values)).rows;
      } catch (error) {
        // Only an error that the server reports is known to have changed nothing and to leave the session usable.
        // The exceptions are the codes 08 (connection failure) and 57 (shutdown or cancellation).
        if (!(error instanceof pg.DatabaseError) || /^(08|57)/.test(error.code ?? "")) this.lost.abort(error);
        throw error;
      }
    });
  }

  async readStoreInfo(): Promise<PostgresStoreInfo> {
    const [info] = await this.query<PostgresStoreInfo>("SELECT version, id, repository FROM superagent_store");
    if (!info) throw new UserError("The table superagent_store is empty. Restore it from a backup.");
    return info;
  }

  /** Takes the write lock, which makes a hub the active one. Returns false if another session has it. */
  async tryLockForWriting(): Promise<boolean> {
    const rows = await this.query("SELECT 1 WHERE pg_try_advisory_lock('superagent_store'::regclass::oid::bigint)");
    return rows.length > 0;
  }

  /** Makes any other session that wants to add or revoke a token wait until this session is closed. */
  async lockTokens(): Promise<void> {
    await this.query("SELECT pg_advisory_lock(hashtext('superagent tokens'))");
  }

  async close(): Promise<void> {
    this.lost.abort(new Error("The connection to PostgreSQL is closed."));
    await this.client.end();
  }
}

export async function withDatabase<T>(url: string, use: (database: PostgresDatabase) => Promise<T>): Promise<T> {
  const database = await PostgresDatabase.open(url);
  return use(database).finally(() => database.close());
}
