// What people are told of their landing rules.
import * as z from "zod";
import { RuleRefusal } from "./landing-rule";
import { PullRequest } from "./pull-request";

const TicketLine = z.object({ ticket: z.string(), title: z.string(), lines: z.number() });

/** What in fact became of a ticket's first result. The outcomes that speak most against a rule come first. */
export const PastOutcome = z.enum(["discarded", "undone", "sentBack", "edited", "open", "merged"]);
export type PastOutcome = z.infer<typeof PastOutcome>;

/** What a rule would have done with past tickets. */
export const RulePreview = z.object({
  examined: z.number(),
  /** Only the newest tickets were examined. */
  isPartial: z.boolean(),
  /** The tickets are in the order of their outcomes. */
  landed: z.array(TicketLine.extend({ outcome: PastOutcome })),
  refused: z.array(z.object({ reason: RuleRefusal, count: z.number() })),
});
export type RulePreview = z.infer<typeof RulePreview>;

/** One thing that a rule has done for a person. */
export const DigestEntry = TicketLine.extend({
  id: z.number(),
  at: z.number(),
  rule: z.string(),
  /** `ready` means that the ticket's pull request was opened as ready for review. */
  state: z.enum(["landed", "undone", "ready"]),
  pull: PullRequest.optional(),
});
export type DigestEntry = z.infer<typeof DigestEntry>;
