import { listPictures, type PageEvidenceWithText } from "../../domain/browser/pictures";
import type { RememberedNote } from "../../domain/knowledge/note";
import type { Review } from "../../domain/review/review";
import { listWorstFirst } from "../../domain/review/summary";
import type { EntryOf, SessionEntry } from "../../domain/sessions/entry";
import type { ModelMessage } from "../../domain/sessions/model";
import type { Evidence, FullEvidence } from "../../domain/verification/evidence";
import { formatPlace } from "../../lib/format";
import { joinParagraphs, toCodeBlock, truncateMiddle } from "../../lib/text";
import prompt from "./prompt.md?raw";

const MAX_CLAIM_LENGTH = 6000;

const EVIDENCE_LISTS = {
  provenBy: "These tests fail without the change, and pass with it",
  changedTests: "These existing tests were changed",
  missingTests: "These tests no longer run",
  redBefore: "These tests failed before the change too",
  droppedSteps: "A page failed, and the Worker then left out these steps",
  uncheckedFiles: "No check covers these files",
} as const;

const FLOW_OUTCOMES = {
  fixed: "The expectations fail before the change, and hold after it.",
  passes: "The expectations hold after the change, which proves no fix.",
  fails: "The steps fail after the change.",
};

/** All that the Reviewer is told besides the rules and the diff, which it gets from the device. */
export interface ReviewBrief {
  evidence: FullEvidence;
  /** People's messages, and notes of what the Worker has asked them, in order. */
  conversation: EntryOf<"message" | "note">[];
  notes: RememberedNote[];
  summary?: string;
  details?: string;
  earlier?: Review;
}

/** Messages and notes stay entries of their own, so that an erasure finds them. */
export function buildReviewerOpening(brief: ReviewBrief): SessionEntry[] {
  const { evidence, conversation, notes, summary, details, earlier } = brief;
  const claims = truncateMiddle(joinParagraphs(summary, details), MAX_CLAIM_LENGTH);
  const pictures = (evidence.pages ?? []).flatMap(listBeforeAndAfter);
  const text = joinParagraphs(
    describeEvidence(evidence),
    ...(evidence.pages ?? []).map(describePage),
    earlier && `An earlier review of this ticket said:\n${toCodeBlock(formatReview(earlier))}`,
    claims && `The Worker claims:\n${toCodeBlock(claims)}`,
  );
  return [
    { kind: "system", text: prompt, commit: evidence.commit },
    ...conversation,
    ...(notes.length > 0 ? [{ kind: "memory" as const, notes, forgotten: [] }] : []),
    { kind: "note", text, ...(pictures.length > 0 && { pictures }) },
  ];
}

/** Joins the entries that come before the Reviewer's first reply into one message. */
export function renderBrief(entries: SessionEntry[]): ModelMessage {
  const pictures = entries.flatMap(
    (entry) => ((entry.kind === "message" || entry.kind === "note") && entry.pictures) || [],
  );
  const order =
    pictures.length > 1 && `The pictures, in order:\n${toCodeBlock(pictures.map(({ name }) => name).join("\n"))}`;
  const text = joinParagraphs(...entries.map(renderEntry), order);
  return { role: "user", text, pictures: pictures.length > 0 ? pictures : undefined };
}

export function formatReview(review: Review): string {
  const findings = listWorstFirst(review).map(
    (finding) => `- ${formatPlace(finding)} (${finding.severity}): ${finding.text}`,
  );
  return [review.summary, ...findings].join("\n");
}

function renderEntry(entry: SessionEntry): string | undefined {
  if (entry.kind === "note" || entry.kind === "result") return entry.text;
  if (entry.kind === "memory")
    return ["The team's notes, which are rules too:", ...entry.notes.map(({ text }) => `- ${text}`)].join("\n");
  if (entry.kind !== "message") return undefined;
  const { from, text, scope } = entry;
  if (scope === undefined) return `A later message from ${from}:\n${toCodeBlock(text)}`;
  const part = scope && `\nIf it asks for several things, this says which are this ticket's: ${scope}`;
  return `The request, from ${from}:\n${toCodeBlock(text)}${part}`;
}

function describeEvidence(evidence: Evidence): string {
  const checks = evidence.checks
    .filter(({ role }) => role === "verify" || role === "check")
    .map(({ role, command, exitCode, tests }) => {
      const outcome = exitCode === null ? "was not allowed to run" : `exited with ${exitCode}`;
      const counts = tests ? ` (${tests.passed} passed, ${tests.failed} failed, ${tests.skipped} skipped)` : "";
      return `- ${role === "check" ? "The Worker's own check" : "The project's check"} \`${command}\` ${outcome}${counts}.`;
    });
  const lists = Object.entries(EVIDENCE_LISTS).flatMap(([field, heading]) => {
    const list = evidence[field as keyof typeof EVIDENCE_LISTS];
    return list ? `- ${heading}: ${list.names.join(", ")}` : [];
  });
  const onBase = evidence.failsOnBase ? " Whatever fails also failed before the change." : "";
  return [`The runtime has labelled the change \`${evidence.label}\`.${onBase}`, ...checks, ...lists].join("\n");
}

/** The text says where the two pictures differ, at less cost than a third. */
function listBeforeAndAfter(page: PageEvidenceWithText): ReturnType<typeof listPictures> {
  return listPictures([{ ...page, difference: undefined }]);
}

function describePage(page: PageEvidenceWithText): string {
  const { steps, change, flow, problems, newErrors, text } = page;
  const names = listBeforeAndAfter(page).map(({ name }) => name);
  const area = change?.area;
  const facts = [
    `Steps: ${steps}`,
    flow && FLOW_OUTCOMES[flow],
    change && !area && "The page looks exactly as it did before the change.",
    area && `Pixels differ within ${area.width}x${area.height} at x=${area.x}, y=${area.y}.`,
    ...problems.map((problem) => `On the page ${problem.side} the change: ${problem.text}`),
    ...newErrors.map((error) => `New console error: ${error}`),
    text && `Lines of the page's text that are gone (-) or new (+):\n${text}`,
  ];
  const attached = names.length > 0 ? ` Its pictures are ${names.join(", ")}.` : "";
  const heading = `The runtime opened a page of the site before and after the change. See whether it shows what was asked, and nothing else that is wrong.${attached}`;
  return `${heading}\n${toCodeBlock(facts.filter(Boolean).join("\n"))}`;
}
