import { formatPlace } from "../../lib/format";
import { joinParagraphs, toCodeBlock, toOneLine } from "../../lib/text";
import { listPictures } from "../browser/pictures";
import type { Review, ReviewFinding } from "../review/review";
import { findRisks } from "../review/risks";
import { shortId } from "../tickets/ticket";
import type { ChangedFile } from "../tickets/worktree";
import type { Check, Evidence } from "../verification/evidence";
import { listRemarks, listWarnings } from "../verification/remarks";
import type { Phrases } from "./phrases";
import { breakLinks } from "./sanitize";

// This Markdown describes a result to people who cannot see the board. It never includes what commands printed.

const MAX_FILES = 50;
const MAX_FINDING_CHARS = 1000;
const ROLE_LABELS: Partial<Record<Check["role"], string>> = {
  base: "verify, without the changes",
  before: "without the fix",
};

/** The line holds none of the Reviewer's own words, and not why it failed, which may be a provider's private error. */
export function formatVerdictLine(
  { evidence, review }: { evidence: Evidence; review?: Review },
  phrases: Phrases,
): string {
  const verdict = review ? [phrases.verdicts[review.verdict]] : [];
  const warnings = listWarnings(evidence).map(({ kind, count }) => phrases.remarks(count)[kind]);
  return [phrases.labels[evidence.proven ? "proven" : evidence.label], ...warnings, ...verdict].join(" ");
}

/** Says where a result's pictures are, if it has any. */
export function formatPicturesLine(ticket: string, { pages }: Evidence, phrases: Phrases): string | undefined {
  return listPictures(pages).length > 0 ? phrases.picturesElsewhere(shortId(ticket)) : undefined;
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
    ...[...listRemarks(evidence), ...findRisks({ files, evidence })].map(({ kind, count, names }) =>
      joinParagraphs(
        phrases.remarks(count)[kind],
        names.length > 0 && toCodeBlock(names.map((name) => toOneLine(name, 200)).join("\n")),
      ),
    ),
  );
}

/** A finding is one line, so that its text cannot start a block, such as a suggestion that a click would commit. */
export function formatFinding(finding: ReviewFinding, phrases: Phrases): string {
  const place = toOneLine(formatPlace(finding), 200).replace(/[`|]/g, " ");
  const text = breakLinks(toOneLine(finding.text, MAX_FINDING_CHARS));
  return `**${phrases.findingLabels[finding.severity]}** · \`${place}\` · ${text}`;
}
