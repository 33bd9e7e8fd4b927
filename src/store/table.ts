import type { Database, SqlValue, Statement } from "sql.js";

/** Its file is in memory and has one user, so looking for other users' changes before each statement is waste. */
const PRAGMAS =
  "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY";

export const NO_LIMIT = -1;
/** Follows a column's name. The parameter is a JSON array. */
export const IN_JSON_LIST = "IN (SELECT value FROM json_each(?))";

export interface TablePage<T> {
  /** Oldest first. */
  rows: T[];
  /** The `before` that gives the page of older rows, or null if there are none. */
  older: number | null;
}

/** A sql.js database that prepares each statement once. */
export class SqlDatabase {
  private readonly statements = new Map<string, Statement>();

  constructor(private database: Database) {
    database.run(PRAGMAS);
  }

  query(sql: string, ...parameters: SqlValue[]): SqlValue[][] {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    try {
      statement.bind(parameters);
      const rows: SqlValue[][] = [];
      while (statement.step()) rows.push(statement.get());
      return rows;
    } finally {
      statement.reset();
    }
  }

  export(): Uint8Array {
    // Exporting frees every prepared statement, and opens the database anew.
    this.statements.clear();
    const bytes = this.database.export();
    this.database.run(PRAGMAS);
    return bytes;
  }

  /** Takes over the other's database, so that all who hold this one see that. */
  replaceWith(other: SqlDatabase): void {
    this.database.close();
    this.statements.clear();
    this.database = other.database;
  }

  close(): void {
    this.database.close();
  }
}

/**
 * Values of one type, kept as JSON in `body`, with an indexed column for each field named. `seq` is the order of their
 * arrival. Subclasses in queries/ hold the SQL, in which a `+` before a column keeps SQLite from using its index.
 */
export class Table<T extends { id: string | number }> {
  private readonly upsert: string;

  constructor(
    private readonly sql: SqlDatabase,
    private readonly name: string,
    private readonly fields: readonly (keyof T & string)[],
    private readonly revision: () => number,
  ) {
    const columns = ["revision", "body", ...fields].map((column) => `"${column}"`);
    sql.query(`CREATE TABLE IF NOT EXISTS ${name} (seq INTEGER PRIMARY KEY, id UNIQUE, ${columns.join(", ")})`);
    for (const column of ["revision", ...fields]) {
      sql.query(`CREATE INDEX IF NOT EXISTS ${name}_${column} ON ${name} ("${column}")`);
    }
    this.upsert = `INSERT INTO ${name} (id, ${columns.join(", ")}) VALUES (?${", ?".repeat(columns.length)})
      ON CONFLICT (id) DO UPDATE SET ${columns.map((column) => `${column} = excluded.${column}`).join(", ")}`;
  }

  /** `clause` is SQL from this program, never from a person or a model: their text goes in `parameters`. */
  protected where(clause: string, ...parameters: SqlValue[]): T[] {
    return this.sql
      .query(`SELECT body FROM ${this.name} WHERE ${clause}`, ...parameters)
      .map(([body]) => parse(body) as T);
  }

  /** Plain values, for a grouping. `columns` and `clause` are SQL from this program. */
  protected select(columns: string, clause: string, ...parameters: SqlValue[]): SqlValue[][] {
    return this.sql.query(`SELECT ${columns} FROM ${this.name} WHERE ${clause}`, ...parameters);
  }

  protected count(clause: string, ...parameters: SqlValue[]): number {
    return Number(this.sql.query(`SELECT count(*) FROM ${this.name} WHERE ${clause}`, ...parameters)[0]?.[0]);
  }

  all(): T[] {
    return this.where("1 ORDER BY seq");
  }

  find(id: T["id"]): T | undefined {
    return this.where("id = ?", id)[0];
  }

  get(id: T["id"]): T {
    const value = this.find(id);
    if (!value) throw new Error(`${this.name} has no ${id}.`);
    return value;
  }

  /** The newest rows before `before`, among those changed since the revision `since`. */
  page({
    before = Number.MAX_SAFE_INTEGER,
    since,
    limit,
  }: {
    before?: number;
    since?: number;
    limit: number;
  }): TablePage<T> {
    const source = since === undefined ? this.name : `${this.name} INDEXED BY ${this.name}_revision`;
    const rows = this.sql.query(
      `SELECT seq, body FROM ${source} WHERE seq < ? AND revision > ? ORDER BY seq DESC LIMIT ?`,
      before,
      since ?? 0,
      limit + 1,
    );
    const newest = rows.slice(0, limit).reverse();
    return {
      rows: newest.map(([, body]) => parse(body) as T),
      older: rows.length > limit ? Number(newest[0]?.[0]) : null,
    };
  }

  nextSeq(): number {
    return Number(this.sql.query(`SELECT ifnull(max(seq), 0) + 1 FROM ${this.name}`)[0]?.[0]);
  }

  put(value: T): void {
    // Of an object, the column says only that it is there.
    const fields = this.fields.map(
      (field) => (value[field] instanceof Object ? 1 : (value[field] ?? null)) as SqlValue,
    );
    this.sql.query(this.upsert, value.id, this.revision(), JSON.stringify(value), ...fields);
  }

  update(id: T["id"], change: (value: T) => Partial<T>): void {
    const value = this.get(id);
    this.put({ ...value, ...change(value) });
  }

  delete(id: T["id"]): void {
    this.sql.query(`DELETE FROM ${this.name} WHERE id = ?`, id);
  }
}

function parse(body: SqlValue | undefined): unknown {
  return JSON.parse(body as string);
}
