// A result in lines for a terminal.
import { listPictures, type PageEvidence } from "../../domain/browser/pictures";
import type { Review } from "../../domain/review/review";
import { findRisks, type Risk } from "../../domain/review/risks";
import {
  type ChangesSinceSeen,
  type FileListing,
  listWorstFirst,
  type ResultSummary,
} from "../../domain/review/summary";
import { shortId } from "../../domain/tickets/ticket";
import type { ChangedFile } from "../../domain/tickets/worktree";
import type { Evidence, NameList } from "../../domain/verification/evidence";
import { formatPlace } from "../../lib/format";
import { toOneLine } from "../../lib/text";
import { describeCheck, describeLabel } from "./transcript";
import { formatInEnglish } from "./translate";
import { createWording } from "./wording";

const words = createWording(formatInEnglish);
const MAX_NAMES = 25;
const MAX_NAME_CHARS = 200;
const MAX_TEXT_CHARS = 1000;

/** Renders a result's first screen. Each text of a person's or a model's is one line, so it cannot pose as a section. */
export function describeResultSummary(result: ResultSummary, changes: ChangesSinceSeen | null, agent?: string): string {
  const { ticket, request, summary, size, risks, evidence, review, start } = result;
  const sections: [heading: string, lines: string[]][] = [
    ["Request", [toOneLine(request, MAX_TEXT_CHARS)]],
    ["Agent", agent ? [agent] : []],
    [
      `Changes: ${words.size(size)}`,
      [...(summary ? [toOneLine(summary, MAX_TEXT_CHARS)] : []), ...describeFiles(result)],
    ],
    ["Since you last looked", changes ? describeChanges(ticket, changes) : []],
    ["Risks", risks.flatMap(describeRisk)],
    ["Pictures", describePictures(ticket, evidence)],
    [
      `Evidence on ${evidence.commit.slice(0, 8)}`,
      [describeLabel(evidence), ...evidence.checks.map(describeCheck), ...describeCheckRemarks(evidence)],
    ],
    ["Review", describeReview(review)],
    ["Look at first", start ? [`${toOneLine(formatPlace(start), MAX_NAME_CHARS)} (${words.whyStartHere(start)})`] : []],
  ];
  return sections.flatMap(([heading, lines]) => (lines.length > 0 ? [heading, ...lines.map(indent)] : [])).join("\n");
}

/** Lists each risk of a result and each remark on it, with the tests, files and packages that they name. */
export function describeRemarks(result: { files: ChangedFile[]; evidence: Evidence }): string[] {
  return [...describeCheckRemarks(result.evidence), ...findRisks(result).flatMap(describeRisk)];
}

export function describeReview(review: Review | undefined): string[] {
  const findings = listWorstFirst(review).map(
    (finding) => `${finding.severity}: ${toOneLine(`${formatPlace(finding)}: ${finding.text}`, MAX_TEXT_CHARS)}`,
  );
  return [
    `${words.verdict(review)}: ${toOneLine(words.verdictReason(review), MAX_TEXT_CHARS)}`,
    ...findings.map(indent),
  ];
}

export function describePage(page: PageEvidence): string {
  return [toOneLine(page.name, MAX_NAME_CHARS), ...words.pageFacts(page)].join(" · ");
}

function describePictures(ticket: string, { pages = [] }: Evidence): string[] {
  if (listPictures(pages).length === 0) return [];
  return [...pages.map(describePage), `See: superagent pictures ${shortId(ticket)}`];
}

function describeChanges(ticket: string, changes: ChangesSinceSeen): string[] {
  const files = describeFiles(changes);
  return files.length > 0
    ? [...files, `See: superagent diff ${shortId(ticket)} --since-seen`]
    : ["The changes are the same."];
}

function describeFiles({ files, folded }: FileListing): string[] {
  const lines = files.map(({ path, change, renamedFrom, lines }) => {
    const name = toOneLine(renamedFrom ? `${renamedFrom} → ${path}` : path, 2 * MAX_NAME_CHARS);
    return `${(renamedFrom ? "renamed" : change).padEnd(8)}  ${name}${lines ? `  ${words.lineCounts(lines)}` : ""}`;
  });
  const names = toOneLine(folded.map(({ path }) => path).join(", "), MAX_NAME_CHARS);
  return folded.length > 0 ? [...lines, `${words.generatedFileCount(folded.length)}: ${names}`] : lines;
}

function describeCheckRemarks(evidence: Evidence): string[] {
  return words.remarks(evidence).flatMap((remark) => listNames(remark.text, remark));
}

function describeRisk(risk: Risk): string[] {
  return listNames(words.risk(risk), risk);
}

function listNames(text: string, { names, count }: NameList): string[] {
  if (names.length === 0) return [`${text}.`];
  const lines = names.slice(0, MAX_NAMES).map((name) => toOneLine(name, MAX_NAME_CHARS));
  return [`${text}:`, ...[...lines, ...(count > MAX_NAMES ? [`and ${count - MAX_NAMES} more`] : [])].map(indent)];
}

function indent(line: string): string {
  return `  ${line}`;
}
