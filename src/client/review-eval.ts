import { createHash } from "node:crypto";
import { systemClock } from "../adapters/clock";
import { withModelRetries } from "../adapters/model/retry";
import type { Configuration } from "../config/configuration";
import { ReviewCase } from "../domain/review/case";
import { hasOpenObjection, type Review } from "../domain/review/review";
import type { Spend } from "../domain/sessions/spend";
import { getErrorMessage, parseOrThrow, UserError } from "../lib/errors";
import type { Alert } from "../lib/loops";
import { type Model, ModelError } from "../ports/model";
import { reviewCase } from "./review-case";

const CONCURRENT_CASES = 4;

export interface ScoredReviewCase extends Pick<ReviewCase, "id" | "flaw"> {
  review: Review;
  spend: Spend;
  /** The Reviewer has objected to a flawed change, or approved a good one. */
  right: boolean;
}

export function parseReviewCases(text: string, source: string): ReviewCase[] {
  return text.split("\n").flatMap((line, index) => {
    try {
      return line.trim() === "" ? [] : parseOrThrow(ReviewCase, JSON.parse(line));
    } catch (error) {
      throw new UserError(
        `${source}, line ${index + 1}: ${getErrorMessage(error)}. Each line must be one case in JSON.`,
      );
    }
  });
}

/** Has the Reviewer's model review each case, several at a time. The scores are in the order of the cases. */
export async function scoreReviewCases(
  configuration: Configuration,
  cases: ReviewCase[],
  { alert, progress }: { alert: Alert; progress: (scored: ScoredReviewCase) => void },
  interrupted: AbortSignal,
): Promise<{ model: string; scored: ScoredReviewCase[] }> {
  const name = configuration.review.model ?? configuration.workerModel;
  const retrying = withModelRetries(() => configuration.model, systemClock, alert);
  const model: Model = {
    ...retrying,
    // With the Reviewer's own limit, an outage would end as a refusal, which counts against the model.
    complete: (request, signal) =>
      retrying.complete({ ...request, model: name, maxOutageMs: undefined }, signal).catch(stopIfNotTheCasesFault),
  };
  const windowTokens = await configuration.windowTokens(name);
  const deps = { model, windowTokens, isOverBudget: () => Promise.resolve(false) };
  const failed = new AbortController();
  const signal = AbortSignal.any([interrupted, failed.signal]);
  const scored: ScoredReviewCase[] = [];
  // A file often lists its cases by label, which whoever answers for the model must not be able to tell.
  const queue = [...cases.entries()].sort(([, a], [, b]) => hashChanges(a).localeCompare(hashChanges(b))).values();
  const drainQueue = async (): Promise<void> => {
    for (const [index, { id, flaw, ...change }] of queue) {
      const { review, spend } = await reviewCase(change, deps, signal);
      const right = flaw ? hasOpenObjection(review) : review.verdict === "approve";
      scored[index] = { id, flaw, review, spend, right };
      progress(scored[index]);
    }
  };
  const runs = Array.from({ length: CONCURRENT_CASES }, drainQueue);
  await Promise.all(runs).finally(() => {
    failed.abort();
    return Promise.allSettled(runs);
  });
  return { model: name, scored };
}

/** The Reviewer would take any `ModelError` for a failed review, which would count a wrong key against the model. */
function stopIfNotTheCasesFault(error: unknown): never {
  const isCasesFault = error instanceof ModelError && ["overflow", "rejected"].includes(error.kind);
  throw isCasesFault
    ? error
    : new UserError(`The model could not be asked, so there is no score. ${getErrorMessage(error)}`);
}

function hashChanges({ changes }: ReviewCase): string {
  return createHash("sha256").update(JSON.stringify(changes)).digest("hex");
}
