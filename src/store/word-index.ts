import type { Sql } from "./table";

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}ー";
const RUNS = new RegExp(`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+`, "gu");
const MAX_TERMS = 32;
/** A term in so many rows says little, and is slow to score. It counts only if there is no other. */
const COMMON = 5000;

/** FTS4 splits only at spaces, so Chinese and Japanese become overlapping pairs of characters. */
function terms(text: string, purpose: "index" | "query"): string[] {
  // An identifier is found whole, and by its parts.
  const plain = text
    .replace(/\b[A-Za-z][a-z]+(?:[A-Z][a-z]+)+\b/g, (name) => `${name} ${name.replace(/\B(?=[A-Z])/g, " ")}`)
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();
  return [...plain.matchAll(RUNS)].flatMap(([word, unspaced]) => {
    if (!unspaced) return word;
    const characters = Array.from(unspaced);
    const pairs = characters.map((character, index) => character + (characters[index + 1] ?? ""));
    // The last character is indexed alone, so that every character starts a term.
    return purpose === "index" ? pairs : pairs.length > 1 ? pairs.slice(0, -1) : `${unspaced}*`;
  });
}

/** Finds the rows of one table by their words. */
export class WordIndex {
  private readonly name: string;

  constructor(
    private readonly sql: Sql,
    private readonly table: string,
    private readonly timeColumn: string,
  ) {
    this.name = `${table}_words`;
    sql.query(`CREATE VIRTUAL TABLE IF NOT EXISTS ${this.name} USING fts4(words, tokenize=porter, matchinfo=fts3)`);
  }

  put(id: string, text: string): void {
    const words = [...new Set(terms(text, "index"))].join(" ");
    this.sql.query(`REPLACE INTO ${this.name} (docid, words) SELECT seq, ? FROM ${this.table} WHERE id = ?`, words, id);
  }

  /** Call this while the row is still there. */
  delete(id: string): void {
    this.sql.query(`DELETE FROM ${this.name} WHERE docid = (SELECT seq FROM ${this.table} WHERE id = ?)`, id);
  }

  /** Ids, the best first. A row need not have every word: the rarer one is, the more it counts. */
  search(query: string, { from, to, limit }: { from: number; to: number; limit: number }): string[] {
    const { sql, name, table } = this;
    const rows = Number(sql.query(`SELECT max(seq) FROM ${table}`)[0]?.[0]);
    const counted = [...new Set(terms(query, "query"))].slice(0, MAX_TERMS).flatMap((term) => {
      const [[found]] = sql.query(
        `SELECT count(*) FROM (SELECT 1 FROM ${name} WHERE words MATCH ? LIMIT ?)`,
        term,
        COMMON,
      ) as [[number]];
      return found > 0 ? { term, found } : [];
    });
    const rare = counted.filter(({ found }) => found < COMMON);
    const weighted = (rare.length > 0 ? rare : counted.slice(0, 3)).map(({ term, found }) => [
      term,
      Math.log(1 + rows / found),
    ]);
    const scored = sql.query(
      `SELECT id, score FROM (
         SELECT docid, total(value ->> 1) AS score FROM json_each(?) CROSS JOIN ${name}
         WHERE words MATCH value ->> 0 GROUP BY docid
       ) CROSS JOIN ${table} ON seq = docid
       WHERE ${this.timeColumn} BETWEEN ? AND ? ORDER BY score DESC, seq DESC LIMIT ?`,
      JSON.stringify(weighted),
      from,
      to,
      limit,
    ) as [string, number][];
    return scored.map(([id]) => id);
  }
}
