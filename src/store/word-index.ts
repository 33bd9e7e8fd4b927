import { normalizeForSearch } from "../lib/text";
import type { SqlDatabase } from "./table";

const CJK_SCRIPTS = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}ー";
const WORD_OR_CJK_RUN = new RegExp(`([${CJK_SCRIPTS}]+)|(?:(?![${CJK_SCRIPTS}])[\\p{L}\\p{M}\\p{N}])+`, "gu");
const CAMEL_CASE_NAME = /\b[A-Za-z][a-z]+(?:[A-Z][a-z]+)+\b/g;
const MAX_TERMS = 32;
const MAX_COMPLETIONS = 30;
/** A term that is in this many rows says little and is slow to score, so it counts only if there is no other term. */
const COMMON_TERM_ROWS = 5000;

/** FTS4 splits only at spaces, so Chinese and Japanese become overlapping pairs of characters. */
function splitIntoTerms(text: string, purpose: "index" | "query"): string[] {
  // An identifier is found whole, and by its parts.
  const expanded = text.replace(CAMEL_CASE_NAME, (name) => `${name} ${name.replace(/\B(?=[A-Z])/g, " ")}`);
  return [...normalizeForSearch(expanded).matchAll(WORD_OR_CJK_RUN)].flatMap(([word, cjkRun]) => {
    if (!cjkRun) return word;
    const characters = Array.from(cjkRun);
    const pairs = characters.map((character, index) => character + (characters[index + 1] ?? ""));
    // The last character is indexed alone, so that every character starts a term.
    if (purpose === "index") return pairs;
    return pairs.length > 1 ? pairs.slice(0, -1) : `${cjkRun}*`;
  });
}

/** Finds the rows of one table by their words. */
export class WordIndex {
  private readonly name: string;

  constructor(
    private readonly sql: SqlDatabase,
    private readonly table: string,
    private readonly timeColumn: string,
  ) {
    this.name = `${table}_words`;
    sql.query(`CREATE VIRTUAL TABLE IF NOT EXISTS ${this.name} USING fts4(words, tokenize=porter, matchinfo=fts3)`);
    // FTS4 keeps only stems, and "runni" is not the start of "run". So the words are also kept as they were written.
    sql.query(`CREATE TABLE IF NOT EXISTS ${this.name}_whole (word PRIMARY KEY) WITHOUT ROWID`);
  }

  put(id: string, text: string): void {
    const { sql, name, table } = this;
    const words = [...new Set(splitIntoTerms(text, "index"))];
    sql.query(`REPLACE INTO ${name} (docid, words) SELECT seq, ? FROM ${table} WHERE id = ?`, words.join(" "), id);
    sql.query(`INSERT OR IGNORE INTO ${name}_whole SELECT value FROM json_each(?)`, JSON.stringify(words));
  }

  /** Call this before the row is deleted from its table. */
  delete(id: string): void {
    this.sql.query(`DELETE FROM ${this.name} WHERE docid = (SELECT seq FROM ${this.table} WHERE id = ?)`, id);
  }

  /**
   * Returns ids, the best match first. A row need not have every word, and a rarer word counts for more.
   * The last word, and any word that no row has, also finds the words that start with it.
   */
  search(query: string, { from, to, limit }: { from: number; to: number; limit: number }): string[] {
    const { sql, name, table } = this;
    const rowCount = Number(sql.query(`SELECT max(seq) FROM ${table}`)[0]?.[0]);
    const counted = [...new Set(splitIntoTerms(query, "query"))].slice(0, MAX_TERMS).flatMap((term, index, all) => {
      const whole = this.countRows(term);
      const completions = whole.length === 0 || index === all.length - 1 ? this.shortestWordsStartingWith(term) : [];
      return completions.length > 0 ? [...whole, ...this.countRows([term, ...completions].join(" OR "))] : whole;
    });
    const rare = counted.filter(({ found }) => found < COMMON_TERM_ROWS);
    const chosen = rare.length > 0 ? rare : counted.slice(0, 3);
    const weighted = chosen.map(({ term, found }) => [term, Math.log(1 + rowCount / found)]);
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

  /** Returns the term with the number of rows that have it, or nothing if no row does. */
  private countRows(term: string): { term: string; found: number }[] {
    const query = `SELECT count(*) FROM (SELECT 1 FROM ${this.name} WHERE words MATCH ? LIMIT ?)`;
    const [[found]] = this.sql.query(query, term, COMMON_TERM_ROWS) as [[number]];
    return found > 0 ? [{ term, found }] : [];
  }

  private shortestWordsStartingWith(start: string): string[] {
    const query = `SELECT word FROM ${this.name}_whole WHERE word > ?1 AND word < ?1 || char(0x10ffff) ORDER BY length(word) LIMIT ?2`;
    return start.length < 2 ? [] : this.sql.query(query, start, MAX_COMPLETIONS).map(([word]) => String(word));
  }
}
