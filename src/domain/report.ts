import type { Check, Evidence } from "./evidence";
import type { Phrases } from "./phrases";
import { fenced, oneLine } from "./text";
import type { ChangedFile } from "./worktree";

// A result in Markdown, for people who cannot see the board. What commands print stays on this machine.

const MAX_FILES = 50;
const ROLES: Partial<Record<Check["role"], string>> = {
  base: "verify, without the changes",
  before: "reproduce, before the fix",
};

export function verdictLine({ label, proven }: Evidence, phrases: Phrases): string {
  return phrases.labels[proven ? "proven" : label];
}

export function filesAndChecks(files: ChangedFile[], { checks }: Evidence, phrases: Phrases): string {
  const paths = files
    .slice(0, MAX_FILES)
    .map(({ path, change }) => `${change.charAt(0).toUpperCase()} ${oneLine(path, 200)}`);
  const commands = checks.map(
    ({ role, command, exitCode }) => `${ROLES[role] ?? role}: ${oneLine(command, 200)} → ${exitCode ?? "-"}`,
  );
  return paragraphs(
    phrases.changedFiles(files.length),
    fenced([...paths, ...(files.length > MAX_FILES ? ["…"] : [])].join("\n")),
    commands.length > 0 && `${phrases.checks}\n\n${fenced(commands.join("\n"))}`,
  );
}

export function paragraphs(...texts: (string | false | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}
