import { styleText } from "node:util";
import { describeCheck, describeEvidence, printable } from "../api/transcript";
import type { Reply } from "../domain/reply";

export const EXIT = { success: 0, failed: 1, usage: 2, waiting: 3, interrupted: 130 };

/** The answer, on standard output. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}

/** Progress and errors, on standard error, so that they never mix with the answer. */
export function remark(text: string, style?: "dim" | "bold"): void {
  const plain = printable(text);
  process.stderr.write(
    `${style && process.stderr.isTTY && process.stderr.hasColors() ? styleText(style, plain) : plain}\n`,
  );
}

/** Only the last column may hold wide characters, since it is the only one that is not padded. */
export function table(header: string[], rows: string[][]): string {
  const widths = header.map((title, column) =>
    rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), title.length),
  );
  return [header, ...rows]
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

export function replyText({ text, details, files = [], options = [], evidence }: Reply): string {
  const list = [
    ...files.map(({ change, path }) => `  ${change.padEnd(8)}  ${path}`),
    ...options.map((option) => `  - ${option}`),
  ];
  const proof = evidence && [
    `The result is ${describeEvidence(evidence)}.`,
    ...evidence.checks.map((check) => `  ${describeCheck(check)}`),
  ];
  return [text, details, list.join("\n"), proof?.join("\n")].filter(Boolean).join("\n\n");
}
