import type { Check, Evidence } from "./evidence";
import type { Phrases } from "./phrases";
import { remarksOf, warningsOf } from "./remarks";
import { fenced, oneLine } from "./text";
import type { ChangedFile } from "./worktree";

// A result in Markdown, for people who cannot see the board. What commands print stays on this machine.

const MAX_FILES = 50;
const ROLES: Partial<Record<Check["role"], string>> = {
  base: "verify, without the changes",
  before: "without the fix",
};

export function verdictLine(evidence: Evidence, phrases: Phrases): string {
  const warnings = warningsOf(evidence).map(({ kind, count }) => phrases.remarks(count)[kind]);
  return [phrases.labels[evidence.proven ? "proven" : evidence.label], ...warnings].join(" ");
}

export function filesAndChecks(files: ChangedFile[], evidence: Evidence, phrases: Phrases): string {
  const paths = files
    .slice(0, MAX_FILES)
    .map(({ path, change }) => `${change.charAt(0).toUpperCase()} ${oneLine(path, 200)}`);
  const commands = evidence.checks.map(
    ({ role, command, exitCode }) => `${ROLES[role] ?? role}: ${oneLine(command, 200)} → ${exitCode ?? "-"}`,
  );
  return paragraphs(
    phrases.changedFiles(files.length),
    fenced([...paths, ...(files.length > MAX_FILES ? ["…"] : [])].join("\n")),
    commands.length > 0 && `${phrases.checks}\n\n${fenced(commands.join("\n"))}`,
    ...remarksOf(evidence).map(({ kind, count, names }) =>
      paragraphs(phrases.remarks(count)[kind], fenced(names.map((name) => oneLine(name, 200)).join("\n"))),
    ),
  );
}

export function paragraphs(...texts: (string | false | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}
