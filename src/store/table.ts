import type { Database, SqlValue, Statement } from "sql.js";

/** The database is in memory and has one user, so SQLite need not lock it, sync it or look for others' changes. */
const PRAGMAS =
  "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY";

const MAX_REMEMBERED_ROWS = 500;

export const NO_LIMIT = -1;
/** This SQL follows a column's name, and takes a JSON array as its parameter. */
export const IN_JSON_LIST = "IN (SELECT value FROM json_each(?))";

export interface TablePage<T> {
  /** The rows are in the order of their arrival. */
  rows: T[];
  /** The `before` that gives the page of older rows, or null if there are none. */
  older: number | null;
  revision: number;
}

/** A sql.js database that prepares each statement once. */
export class SqlDatabase {
  private readonly statements = new Map<string, Statement>();
  /** The JSON of the rows that were last found or written by id, or undefined for a row that does not exist. */
  private readonly rows = new Map<string, string | undefined>();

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

  /** Returns the JSON of a row, and calls `read` only if it is not remembered. One step finds its ticket ten times. */
  recallRow(key: string, read: () => string | undefined): string | undefined {
    if (!this.rows.has(key)) this.rememberRow(key, read());
    return this.rows.get(key);
  }

  rememberRow(key: string, json: string | undefined): void {
    if (this.rows.size >= MAX_REMEMBERED_ROWS) this.rows.clear();
    this.rows.set(key, json);
  }

  rollBack(savepoint?: string): void {
    this.rows.clear();
    this.query(savepoint ? `ROLLBACK TO ${savepoint}` : "ROLLBACK");
  }

  export(): Uint8Array {
    // Exporting frees every prepared statement, and opens the database anew.
    this.statements.clear();
    const bytes = this.database.export();
    this.database.run(PRAGMAS);
    return bytes;
  }

  /** Swaps in another database, so that the tables that refer to this object read the new one. */
  replaceWith(other: SqlDatabase): void {
    this.database.close();
    this.statements.clear();
    this.rows.clear();
    this.database = other.database;
  }

  close(): void {
    this.database.close();
  }
}

/** What all the tables of one view share. */
export class TableSet {
  /** How many of the journal's records the tables reflect. */
  revision = 0;

  constructor(readonly sql: SqlDatabase) {}
}

/**
 * Holds values of one type as JSON in the column `body`, with an indexed column for each of `indexedFields`. `seq` is
 * the order of arrival, and `revision` tells when a row last changed. The subclasses in queries/ hold the SQL, in which
 * a `+` before a column keeps SQLite from using that column's index.
 */
export class Table<T extends { id: string | number }> {
  private readonly upsert: string;

  constructor(
    private readonly set: TableSet,
    private readonly name: string,
    private readonly indexedFields: readonly (keyof T & string)[] = [],
  ) {
    const columns = ["revision", "body", ...indexedFields].map((column) => `"${column}"`);
    set.sql.query(`CREATE TABLE IF NOT EXISTS ${name} (seq INTEGER PRIMARY KEY, id UNIQUE, ${columns.join(", ")})`);
    for (const column of ["revision", ...indexedFields])
      set.sql.query(`CREATE INDEX IF NOT EXISTS ${name}_${column} ON ${name} ("${column}")`);
    this.upsert = `INSERT INTO ${name} (id, ${columns.join(", ")}) VALUES (?${", ?".repeat(columns.length)})
      ON CONFLICT (id) DO UPDATE SET ${columns.map((column) => `${column} = excluded.${column}`).join(", ")}`;
  }

  /** `columns` and `clause` are SQL from this program. Text from a person or a model goes only in `parameters`. */
  protected select(columns: string, clause: string, ...parameters: SqlValue[]): SqlValue[][] {
    return this.set.sql.query(`SELECT ${columns} FROM ${this.name} WHERE ${clause}`, ...parameters);
  }

  protected where(clause: string, ...parameters: SqlValue[]): T[] {
    return this.select("body", clause, ...parameters).map(([body]) => JSON.parse(body as string) as T);
  }

  protected newestWhere(condition: string, limit: number, ...parameters: SqlValue[]): T[] {
    return this.where(`${condition} ORDER BY seq DESC LIMIT ?`, ...parameters, limit);
  }

  protected count(clause: string, ...parameters: SqlValue[]): number {
    return Number(this.select("count(*)", clause, ...parameters)[0]?.[0]);
  }

  all(): T[] {
    return this.where("1 ORDER BY seq");
  }

  find(id: T["id"]): T | undefined {
    const read = (): string | undefined => this.select("body", "id = ?", id)[0]?.[0] as string | undefined;
    const json = this.set.sql.recallRow(this.toRowKey(id), read);
    return json === undefined ? undefined : (JSON.parse(json) as T);
  }

  get(id: T["id"]): T {
    const value = this.find(id);
    if (!value) throw new Error(`The table ${this.name} has no row with the id ${id}.`);
    return value;
  }

  /** Returns the newest rows before the position `before`, among those that changed after the revision `since`. */
  page({ before, since, limit }: { before?: number; since?: number; limit: number }): TablePage<T> {
    const source = since === undefined ? this.name : `${this.name} INDEXED BY ${this.name}_revision`;
    const query = `SELECT seq, body FROM ${source} WHERE seq < ? AND revision > ? ORDER BY seq DESC LIMIT ?`;
    const found = this.set.sql.query(query, before ?? Number.MAX_SAFE_INTEGER, since ?? 0, limit + 1);
    const shown = found.slice(0, limit).reverse();
    const rows = shown.map(([, body]) => JSON.parse(body as string) as T);
    return { rows, older: found.length > limit ? Number(shown[0]?.[0]) : null, revision: this.set.revision };
  }

  nextSeq(): number {
    return Number(this.set.sql.query(`SELECT ifnull(max(seq), 0) + 1 FROM ${this.name}`)[0]?.[0]);
  }

  put(value: T): void {
    // The column of a field that holds an object says only that the object is there.
    const columns = this.indexedFields.map((field) => (value[field] instanceof Object ? 1 : (value[field] ?? null)));
    const json = JSON.stringify(value);
    this.set.sql.query(this.upsert, value.id, this.set.revision + 1, json, ...(columns as SqlValue[]));
    this.set.sql.rememberRow(this.toRowKey(value.id), json);
  }

  update(id: T["id"], change: Partial<T> | ((value: T) => Partial<T>)): void {
    const value = this.get(id);
    const changed = { ...value, ...(typeof change === "function" ? change(value) : change) };
    if (changed.id !== id || this.indexedFields.some((field) => changed[field] !== value[field]))
      return this.put(changed);
    // SQLite rewrites the index of each column that a statement names, even if the column's value stays the same.
    const json = JSON.stringify(changed);
    this.set.sql.query(`UPDATE ${this.name} SET revision = ?, body = ? WHERE id = ?`, this.set.revision + 1, json, id);
    this.set.sql.rememberRow(this.toRowKey(id), json);
  }

  delete(id: T["id"]): void {
    this.set.sql.query(`DELETE FROM ${this.name} WHERE id = ?`, id);
    this.set.sql.rememberRow(this.toRowKey(id), undefined);
  }

  private toRowKey(id: T["id"]): string {
    return `${this.name} ${JSON.stringify(id)}`;
  }
}
