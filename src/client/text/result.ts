import type { Review, ReviewFinding } from "../../domain/review/review";
import type { ResultSize } from "../../domain/review/risks";
import type { StartingPoint } from "../../domain/review/summary";
import type { ChangedFile } from "../../domain/tickets/worktree";
import type { Translate } from "./translate";

export interface ResultWording {
  fileCount: (count: number) => string;
  fileChange: (change: ChangedFile["change"]) => string;
  lineCounts: (lines: Pick<ResultSize, "added" | "removed">) => string;
  size: (size: ResultSize) => string;
  generatedFileCount: (count: number) => string;
  verdict: (review: Pick<Review, "verdict"> | undefined) => string;
  /** The Reviewer's summary, or why there is no review. */
  verdictReason: (review: Review | undefined) => string;
  severity: (severity: ReviewFinding["severity"]) => string;
  whyStartHere: (start: StartingPoint) => string;
}

export function createResultWording(t: Translate): ResultWording {
  const verdicts: Record<Review["verdict"], string> = {
    approve: t("Reviewer approves"),
    revise: t("Reviewer wants changes"),
    escalate: t("Reviewer asks you to decide"),
    unreviewed: t("Not reviewed"),
  };
  const reasons: Record<StartingPoint["why"], string> = {
    finding: t("the worst finding"),
    risk: t("the riskiest file"),
    largest: t("the main change"),
  };
  const fileCount = (count: number): string => (count === 1 ? t("1 file") : t("{0} files", count));
  const lineCounts: ResultWording["lineCounts"] = ({ added, removed }) => `+${added} −${removed}`;
  return {
    fileCount,
    lineCounts,
    fileChange: (change) => ({ added: t("added"), modified: t("modified"), deleted: t("deleted") })[change],
    size: (size) => [fileCount(size.files), ...(size.uncounted < size.files ? [lineCounts(size)] : [])].join(" · "),
    generatedFileCount: (count) => (count === 1 ? t("1 generated file") : t("{0} generated files", count)),
    verdict: (review) => verdicts[review?.verdict ?? "unreviewed"],
    verdictReason: (review) => review?.summary ?? t("The Reviewer was off, or no Worker made these changes."),
    severity: (severity) => ({ high: t("high"), medium: t("medium"), low: t("low") })[severity],
    whyStartHere: ({ why }) => reasons[why],
  };
}
