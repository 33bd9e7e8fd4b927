import { joinParagraphs, toCodeBlock, toOneLine } from "../../lib/text";
import type { ChangedFile } from "../tickets/worktree";
import type { Check, Evidence } from "../verification/evidence";
import { listRemarks, listWarnings } from "../verification/remarks";
import type { Phrases } from "./phrases";

// This Markdown describes a result to people who cannot see the board. It never includes what commands printed.

const MAX_FILES = 50;
const ROLE_LABELS: Partial<Record<Check["role"], string>> = {
  base: "verify, without the changes",
  before: "without the fix",
};

export function formatVerdictLine(evidence: Evidence, phrases: Phrases): string {
  const warnings = listWarnings(evidence).map(({ kind, count }) => phrases.remarks(count)[kind]);
  return [phrases.labels[evidence.proven ? "proven" : evidence.label], ...warnings].join(" ");
}

export function formatFilesAndChecks(files: ChangedFile[], evidence: Evidence, phrases: Phrases): string {
  const paths = files
    .slice(0, MAX_FILES)
    .map(({ path, change }) => `${change.charAt(0).toUpperCase()} ${toOneLine(path, 200)}`);
  const commands = evidence.checks.map(
    ({ role, command, exitCode }) => `${ROLE_LABELS[role] ?? role}: ${toOneLine(command, 200)} → ${exitCode ?? "-"}`,
  );
  return joinParagraphs(
    phrases.changedFilesHeading(files.length),
    toCodeBlock([...paths, ...(files.length > MAX_FILES ? ["…"] : [])].join("\n")),
    commands.length > 0 && `${phrases.checksHeading}\n\n${toCodeBlock(commands.join("\n"))}`,
    ...listRemarks(evidence).map(({ kind, count, names }) =>
      joinParagraphs(phrases.remarks(count)[kind], toCodeBlock(names.map((name) => toOneLine(name, 200)).join("\n"))),
    ),
  );
}
