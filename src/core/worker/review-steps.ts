import { Review } from "../../domain/review/review";
import type { SessionEntry } from "../../domain/sessions/entry";
import type { Ticket } from "../../domain/tickets/ticket";
import { buildReviewerOpening } from "../review/brief";
import { chooseReviewerStep, type ReviewerStep } from "../review/reviewer";
import type { ReviewSubject } from "../review/ticket-reviews";
import { withModelName } from "./role";
import type { WorkerState } from "./state";
import { recordEntry, type StepContext, type Worker, type WorkerStep } from "./step";

// The Reviewer runs as a sub-agent, so each runner starts, stops and resumes it as it does any other.

/** Returns the Worker's next step for changes that have been checked. With `isOutdated`, a person has news for it. */
export async function planReview(
  subject: ReviewSubject,
  ticket: Ticket,
  isOutdated: boolean,
  { state: { reviews }, jobStatus, host, reviewSettings }: StepContext,
): Promise<WorkerStep> {
  if (reviews.running) {
    const status = jobStatus.getSubAgentStatus(reviews.running);
    if (status.kind === "ended") {
      const hasBudget = !(await host.findBudgetNeed(ticket.id));
      return recordEntry(reviews.settle(subject, Review.parse(JSON.parse(status.report)), hasBudget));
    }
  } else {
    // Nobody is shown an investigation's result unless it is a proven fix.
    const isWanted = reviewSettings().enabled && (!ticket.silent || subject.evidence.proven);
    const outcome = reviews.settleWithoutReviewer(subject, isWanted);
    if (outcome) return recordEntry(outcome);
  }
  if (isOutdated) return recordEntry({ kind: "abandoned", because: "news" });
  return reviews.running
    ? { kind: "wait", jobs: [] }
    : recordEntry({ kind: "reviewStarted", subAgent: reviews.nextId });
}

/** Returns what a Reviewer's session lacks of its opening, which a crash may have cut short. */
export function buildReviewerOpeningEntries(state: WorkerState, parent: WorkerState): SessionEntry[] {
  const { verification, conversation, memory, reviews } = parent;
  const subject = verification.reviewSubject;
  if (!subject) return [];
  const notes = [...memory].map(([id, text]) => ({ id, text }));
  const brief = { ...verification.resultText, evidence: subject.evidence, earlier: reviews.earlier, notes };
  return buildReviewerOpening({ ...brief, conversation: conversation.entries }).slice(state.length);
}

export async function planReviewerStep(worker: Worker, signal: AbortSignal): Promise<ReviewerStep> {
  const { ticket, session, host } = worker;
  const name = worker.reviewSettings().model;
  const entries: SessionEntry[] = [];
  for await (const [, record] of session.records()) entries.push(record);
  const deps = {
    model: name ? withModelName(worker.model, name) : worker.model,
    windowTokens: await worker.windowTokens(name),
    isOverBudget: async () => (await host.findBudgetNeed(ticket)) !== undefined,
  };
  return chooseReviewerStep(entries, deps, signal);
}
