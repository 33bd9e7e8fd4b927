import * as z from "zod";
import { ChangedFile } from "../tickets/worktree";
import { TicketResult } from "../verification/evidence";
import { isLockfile, isTestFile } from "../verification/file-kinds";
import { type Review, ReviewFinding } from "./review";
import {
  countChangedLines,
  findRisks,
  isGenerated,
  measureSize,
  ResultSize,
  Risk,
  withoutRenameSources,
} from "./risks";

/** Says where in the diff to start reading, and why there. */
export const StartingPoint = z.object({
  path: z.string(),
  line: z.number().optional(),
  why: z.enum(["finding", "risk", "largest"]),
});
export type StartingPoint = z.infer<typeof StartingPoint>;

/** Changed files as a person reads them: a renamed file is listed once, and generated files are set apart. */
export const FileListing = z.object({ files: z.array(ChangedFile), folded: z.array(ChangedFile), size: ResultSize });
export type FileListing = z.infer<typeof FileListing>;

/** The first screen of a result. */
export const ResultSummary = FileListing.extend({
  ...TicketResult.pick({ id: true, ticket: true, summary: true, evidence: true, review: true }).shape,
  request: z.string(),
  risks: z.array(Risk),
  start: StartingPoint.optional(),
});
export type ResultSummary = z.infer<typeof ResultSummary>;

/** What is new in a result since the earlier result `since`, which was delivered `at` that time. */
export const ChangesSinceSeen = FileListing.extend({ result: z.number(), since: z.number(), at: z.number() });
export type ChangesSinceSeen = z.infer<typeof ChangesSinceSeen>;

export function summarizeResult(request: string, result: TicketResult): ResultSummary {
  const { id, ticket, summary, evidence } = result;
  const review = result.review && { ...result.review, findings: listWorstFirst(result.review) };
  const listing = listFiles(result.files);
  const risks = findRisks(result);
  const start = chooseStartingPoint(listing, risks, review?.findings[0]);
  return { id, ticket, request, summary, ...listing, risks, evidence, review, start };
}

export function listFiles(changed: ChangedFile[]): FileListing {
  const all = withoutRenameSources(changed);
  return {
    files: all.filter((file) => !isGenerated(file)),
    folded: all.filter(isGenerated),
    size: measureSize(changed),
  };
}

export function listWorstFirst(review: Review | undefined): ReviewFinding[] {
  const rank = ({ severity }: ReviewFinding): number => ReviewFinding.shape.severity.options.indexOf(severity);
  return (review?.findings ?? []).toSorted((a, b) => rank(a) - rank(b));
}

/** Tests are often longer than the code that they test, so the largest file is a test only if there is nothing else. */
function chooseStartingPoint(
  { files, folded }: FileListing,
  risks: Risk[],
  worst: ReviewFinding | undefined,
): StartingPoint | undefined {
  if (worst) return { path: worst.path, line: worst.line, why: "finding" };
  const risk = risks.find(({ path }) => path !== undefined && !isLockfile(path));
  if (risk?.path) return { path: risk.path, why: "risk" };
  const code = files.filter(({ path }) => !isTestFile(path));
  const candidates = [code, files, folded].find(({ length }) => length > 0) ?? [];
  const [largest] = candidates.toSorted((a, b) => countChangedLines(b) - countChangedLines(a));
  return largest && { path: largest.path, why: "largest" };
}
