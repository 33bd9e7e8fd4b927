import { createUnreviewed, hasOpenObjection, type Review, reviewerId } from "../../domain/review/review";
import type { EntryOf } from "../../domain/sessions/entry";
import { breaksChecks, type Evidence } from "../../domain/verification/evidence";
import { joinParagraphs } from "../../lib/text";
import { formatReview } from "./brief";

/** The Reviewer sends work back at most this many times, until a person writes. */
const MAX_RETURNS = 2;

const HOW_TO_ANSWER =
  "Mend what is right in this, and change nothing else. If a finding is wrong, leave that code, and say why in details. Nobody has read your last summary, so finish with one that covers all of that work.";

/** These changes have been checked, and are to become a result. */
export interface ReviewSubject {
  patchId: string;
  evidence: Evidence;
  /** A person has had the files updated or checked again, and the Worker has changed nothing since. */
  isRebased: boolean;
}

/** Remembers a ticket's reviews, and decides when changes need a new one and when they go back to the Worker. */
export class TicketReviews {
  /** The id of the Reviewer that is at work. */
  running: string | undefined;
  private count = 0;
  private returnCount = 0;
  private readonly byPatch = new Map<string, Review | undefined>();
  private latest: Review | undefined;
  /** The latest review has sent the work back, so even the same changes get another one, with the Worker's answer. */
  private awaitsAnswer = false;
  /** The Worker has worked since the last result that was offered for review. */
  private hasNewWork = false;

  get nextId(): string {
    return reviewerId(this.count + 1);
  }

  /** A new review is told of these findings. */
  get earlier(): Review | undefined {
    return hasOpenObjection(this.latest) ? this.latest : undefined;
  }

  /** Returns the outcome for changes that need no Reviewer, or undefined if they do need one. */
  settleWithoutReviewer({ patchId, evidence }: ReviewSubject, isWanted: boolean): EntryOf<"reviewed"> | undefined {
    const settle = (review: Review | undefined): EntryOf<"reviewed"> => ({ kind: "reviewed", review });
    const known = this.byPatch.get(patchId);
    const hasVerdict = known !== undefined && known.verdict !== "unreviewed" && !this.awaitsAnswer;
    if (!isWanted || hasVerdict || (this.byPatch.has(patchId) && !this.hasNewWork)) return settle(known);
    if (breaksChecks(evidence)) return settle(createUnreviewed("Its checks fail."));
    if (this.hasNewWork) return undefined;
    // An objection may still hold for changes that the Reviewer has not seen, but an approval cannot.
    const outdated = this.latest && createUnreviewed("The changes are no longer those that the Reviewer read.");
    return settle(this.earlier ?? outdated);
  }

  /** Returns the outcome for the Reviewer's review. Work goes back only if the Worker can go on without a person. */
  settle({ patchId, isRebased }: ReviewSubject, review: Review, hasBudget: boolean): EntryOf<"reviewed"> {
    if (review.verdict === "unreviewed") {
      const known = this.byPatch.get(patchId);
      return { kind: "reviewed", review: hasOpenObjection(known) ? known : review };
    }
    const goesBack = review.verdict === "revise" && this.returnCount < MAX_RETURNS && hasBudget && !isRebased;
    const complaint = joinParagraphs(
      "The Reviewer has read your diff, and sends it back.",
      formatReview(review),
      HOW_TO_ANSWER,
    );
    return { kind: "reviewed", review, complaint: goesBack ? complaint : undefined };
  }

  addStart(id: string): void {
    this.running = id;
    this.count++;
  }

  addOutcome({ patchId, evidence }: ReviewSubject, { review, complaint }: EntryOf<"reviewed">): void {
    // Changes whose checks fail are still to be reviewed, once the checks pass.
    if (breaksChecks(evidence)) return;
    this.byPatch.set(patchId, review);
    this.latest = review;
    this.hasNewWork = this.awaitsAnswer = complaint !== undefined;
    if (complaint !== undefined) this.returnCount++;
  }

  addWork(): void {
    this.hasNewWork = true;
  }

  addResultWithoutReview(): void {
    this.hasNewWork = this.awaitsAnswer = false;
  }

  addPersonMessage(): void {
    this.returnCount = 0;
  }

  /** A person has gone back to an earlier result, so what came after it no longer counts. */
  goBack(): void {
    this.latest = undefined;
    this.hasNewWork = this.awaitsAnswer = false;
  }
}
