import { describeSteps, listSteps } from "../../../domain/browser/page-request";
import { type PageEvidence, type PageEvidenceWithText, PICTURE_CAP_MESSAGE } from "../../../domain/browser/pictures";
import type { Attachment } from "../../../domain/messages/attachment";
import { toOneLine, truncate, truncateMiddle } from "../../../lib/text";
import type { SiteCamera } from "../../../ports/site-camera";
import { listNewErrors } from "./new-errors";
import { failsOnPage, isErrorPage, isServerError, type PageReplay } from "./replay";

const MAX_ERRORS = 5;
const MAX_LINE_LENGTH = 300;
const MAX_STEPS_LENGTH = 1000;
const MAX_PROBLEM_LENGTH = 600;
const MAX_TEXT_LENGTH = 3000;

/** Stores a page's pictures, and says what has changed on it. `number` counts the result's pages from 1. */
export async function recordPage(
  camera: SiteCamera,
  replay: PageReplay,
  number: number,
): Promise<PageEvidenceWithText> {
  const { page, before, after, flow } = replay;
  const problems: PageEvidence["problems"] = [];
  const save = async (side: "before" | "after"): Promise<Attachment | undefined> => {
    const { picture, notices } = replay[side];
    const saved = picture === undefined ? undefined : await camera.save(`page-${number}-${side}.png`, picture);
    const whyMissing = picture === undefined ? (notices.at(-1) ?? "No picture could be taken.") : PICTURE_CAP_MESSAGE;
    const text = describeProblem(replay, side) ?? (saved ? undefined : whyMissing);
    if (text) problems.push({ side, text: truncateMiddle(text, MAX_PROBLEM_LENGTH) });
    return saved;
  };
  // Near the cap, the result's picture matters most.
  const pictures = { after: await save("after"), before: await save("before") };
  const compared = before.picture && after.picture ? await camera.compare(before.picture, after.picture) : undefined;
  const { change, difference } = compared ?? {};
  const size = listSteps(page).findLast((step) => step.size)?.size;
  return {
    name: toOneLine(size ? `${page.url} (${size})` : page.url, MAX_LINE_LENGTH),
    steps: toOneLine(describeSteps(listSteps(page)), MAX_STEPS_LENGTH),
    ...pictures,
    difference: difference === undefined ? undefined : await camera.save(`page-${number}-difference.png`, difference),
    change,
    newErrors: listNewErrors(before, after)
      .slice(0, MAX_ERRORS)
      .map((error) => toOneLine(error, MAX_LINE_LENGTH)),
    hasServerError: [before, after].some(isServerError) || undefined,
    problems,
    flow,
    text: truncate(describeTextChange(before.text, after.text), MAX_TEXT_LENGTH),
  };
}

export function describeProblem(replay: PageReplay, side: "before" | "after"): string | undefined {
  const report = replay[side];
  const { failure, status } = report;
  if (!failure) return isErrorPage(report) ? `The page answered with HTTP status ${status}.` : undefined;
  if (!failsOnPage(report)) return failure.message;
  const step = listSteps(replay.page).slice(failure.step, failure.step + 1);
  return `The steps stopped at ${describeSteps(step)}. ${failure.message}`;
}

function describeTextChange(before: string, after: string): string {
  const toLines = (text: string): string[] => text.split("\n").flatMap((line) => line.replace(/^[\s-]+/, "") || []);
  const listOnlyIn = (text: string, other: string, sign: string): string[] => {
    const known = new Set(toLines(other));
    return toLines(text).flatMap((line) => (known.has(line) ? [] : `${sign} ${line}`));
  };
  return [...listOnlyIn(before, after, "-"), ...listOnlyIn(after, before, "+")].join("\n");
}
