import { describeCheck, describeEvidence, describeRemarks } from "../client/text/transcript";
import type { Reply } from "../domain/replies/reply";

/** Only the last column may hold wide characters, since it is the only one that is not padded. */
export function formatTable(header: string[], rows: string[][]): string {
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

export function formatReplyForTerminal({ text, details, files = [], options = [], evidence }: Reply): string {
  const list = [
    ...files.map(({ change, path }) => `  ${change.padEnd(8)}  ${path}`),
    ...options.map((option) => `  - ${option}`),
  ];
  const proof = evidence && [
    `The result is ${describeEvidence(evidence)}.`,
    ...evidence.checks.map((check) => `  ${describeCheck(check)}`),
    ...describeRemarks(evidence).map((line) => `  ${line}`),
  ];
  return [text, details, list.join("\n"), proof?.join("\n")].filter(Boolean).join("\n\n");
}
