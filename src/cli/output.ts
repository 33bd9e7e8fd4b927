import { type GlobalOptions, print, printJson, printToStderr } from "../client/command-line/terminal";
import type { LandingProgress } from "../client/landing";
import { shortId } from "../domain/tickets/ticket";
import { toOneLine } from "../lib/text";

/** A command's answer, both for `--json` and for a person. */
export interface CliOutput {
  json: unknown;
  text: string;
  /** Says what the command could not do, although it did the rest. It then exits as for bad input. */
  problems?: string[];
}

export function printOutput(flags: GlobalOptions, { json, text }: CliOutput): void {
  if (flags.json) printJson(json);
  else print(text);
}

/** Only the last column may hold wide characters, since it is the only one that is not padded. */
export function formatTable(header: string[], rows: string[][]): string {
  const widths = header.map((title, column) =>
    rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), title.length),
  );
  const pad = (cell: string, column: number): string => cell.padEnd(widths[column] ?? 0);
  return [header, ...rows].map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

/** Lists the rows as JSON and as a table. `columns` maps each title to a cell, and a row's note goes below the row. */
export function toTableOutput<Row>(
  rows: Row[],
  toJson: (row: Row) => object,
  columns: Record<string, (row: Row) => string>,
  getNote: (row: Row) => string | null = () => null,
): CliOutput {
  const cells = rows.map((row) => Object.values(columns).map((getCell) => toOneLine(getCell(row), 100)));
  const notes = [null, ...rows.map(getNote)].map((note) => (note ? `\n  ${toOneLine(note, 200)}` : ""));
  const lines = formatTable(Object.keys(columns), cells).split("\n");
  const table = lines.map((line, index) => line + (notes[index] ?? "")).join("\n");
  return { json: rows.map(toJson), text: rows.length > 0 ? table : "There are none." };
}

export function formatTicketCell({ ticket }: { ticket?: string | null }): string {
  return ticket ? shortId(ticket) : "-";
}

/** Formats one item of a list, with every line after the first indented. Leaves out the lines that are missing. */
export function formatListItem(lines: (string | false | undefined)[]): string {
  return lines.flatMap((line) => (line ? line.split("\n") : [])).join("\n  ");
}

export function printLandingProgress(progress: LandingProgress): void {
  if (progress.kind === "note") printToStderr(progress.text);
  else if (progress.kind === "waiting") printToStderr("Waiting for another landing in this checkout…");
  else printToStderr("The ticket or your checkout has changed. Updating the ticket, and checking it again…");
}
