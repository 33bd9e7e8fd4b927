import * as z from "zod";

export const ReviewFinding = z.object({
  path: z.string(),
  /** The line is in the result's version of the file. A finding with no line is about the whole file. */
  line: z.number().optional(),
  severity: z.enum(["high", "medium", "low"]),
  text: z.string(),
});
export type ReviewFinding = z.infer<typeof ReviewFinding>;

/** What the Reviewer made of a result. It is advice, and sets no label. */
export const Review = z.object({
  /** A result is `unreviewed` if the Reviewer failed or did not read it, and then `summary` says why. */
  verdict: z.enum(["approve", "revise", "escalate", "unreviewed"]),
  summary: z.string(),
  findings: z.array(ReviewFinding),
  model: z.string().optional(),
});
export type Review = z.infer<typeof Review>;

export interface ReviewSettings {
  enabled: boolean;
  /** With no model, a ticket is reviewed by its Worker's. */
  model: string | undefined;
}

/** Each review runs as a sub-agent of the ticket, and they are numbered from 1. */
export function reviewerId(number: number): string {
  return `r${number}`;
}

export function isReviewer(subAgent: string | undefined): boolean {
  return subAgent?.startsWith("r") ?? false;
}

export function createUnreviewed(reason: string): Review {
  return { verdict: "unreviewed", summary: reason, findings: [] };
}

/** Whether the Reviewer objects to something that is still in the result. */
export function hasOpenObjection(review: Review | null | undefined): boolean {
  return review?.verdict === "revise" || review?.verdict === "escalate";
}
