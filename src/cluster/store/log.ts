import { STORE_VERSION } from "../../domain/event";
import { UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import type { Log } from "../../ports/log";
import type { PostgresDatabase } from "./database";

const RECORDS_PER_PAGE = 500;

/** A log, stored as the rows of `superagent_records` that have its name. The primary key refuses a second writer. */
export class PostgresLog implements Log {
  private readonly mutex = createMutex();

  private constructor(
    private readonly database: PostgresDatabase,
    private readonly name: string,
    public length: number,
  ) {}

  static async open(database: PostgresDatabase, name: string): Promise<PostgresLog> {
    const [last] = await database.query<{ position: number }>(
      "SELECT position FROM superagent_records WHERE log = $1 ORDER BY position DESC LIMIT 1",
      [name],
    );
    return new PostgresLog(database, name, last ? last.position + 1 : 0);
  }

  read(from: number, to: number): Promise<unknown[]> {
    return this.mutex(async () => (await this.readJsonTexts(from, to)).map((text) => JSON.parse(text) as unknown));
  }

  append(records: readonly unknown[]): Promise<void> {
    return this.mutex(async () => {
      // One statement raises the store's format version and adds the records, so neither is saved without the other.
      await this.database.query(
        `WITH stamp AS (UPDATE superagent_store SET version = ${STORE_VERSION} WHERE version < ${STORE_VERSION})
         INSERT INTO superagent_records
         SELECT $1, $2::integer + number - 1, record FROM unnest($3::text[]) WITH ORDINALITY AS new (record, number)`,
        [this.name, this.length, records.map((record) => JSON.stringify(record))],
      );
      this.length += records.length;
    });
  }

  rewrite(change: (record: unknown) => unknown): Promise<boolean> {
    return this.mutex(async () => {
      let hasChanged = false;
      for (let from = 0; from < this.length; from += RECORDS_PER_PAGE) {
        for (const [index, before] of (await this.readJsonTexts(from, from + RECORDS_PER_PAGE)).entries()) {
          const after = JSON.stringify(change(JSON.parse(before)));
          if (after === before) continue;
          const update = "UPDATE superagent_records SET record = $3 WHERE log = $1 AND position = $2";
          await this.database.query(update, [this.name, from + index, after]);
          hasChanged = true;
        }
      }
      return hasChanged;
    });
  }

  clear(): Promise<void> {
    return this.mutex(async () => {
      await this.database.query("DELETE FROM superagent_records WHERE log = $1", [this.name]);
      this.length = 0;
    });
  }

  private async readJsonTexts(from: number, to: number): Promise<string[]> {
    const end = Math.min(to, this.length);
    if (from >= end) return [];
    const rows = await this.database.query<{ record: string }>(
      "SELECT record FROM superagent_records WHERE log = $1 AND position >= $2 AND position < $3 ORDER BY position",
      [this.name, from, end],
    );
    if (rows.length === end - from) return rows.map(({ record }) => record);
    throw new UserError(
      `Records from ${from} to ${end - 1} of the log ${this.name} are missing from PostgreSQL. Restore it from a backup.`,
    );
  }
}
