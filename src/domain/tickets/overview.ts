import * as z from "zod";
import { Note } from "../knowledge/note";
import { PullRequest } from "../merging/pull-request";
import { Review } from "../review/review";
import { Spend } from "../sessions/spend";
import { Evidence } from "../verification/evidence";
import { Finding } from "../watchdog/finding";
import { Need } from "./need";
import { TicketStatus } from "./status";
import { TicketClosure } from "./ticket";

/** Adds to a need what a person wants to know about its subject before opening it. */
export const NeedRow = Need.extend({
  title: z.string().optional(),
  evidence: Evidence.optional(),
  review: Review.optional(),
  changedFiles: z.number().optional(),
  /** Says why a result that had a person's yes left the merge queue without landing. */
  leftQueue: z.string().optional(),
  pull: PullRequest.optional(),
  /** Holds the whole text of a stranger's message. */
  message: z.string().optional(),
  proposed: Note.optional(),
  found: Finding.optional(),
});
export type NeedRow = z.infer<typeof NeedRow>;

/** A message to a ticket is stored, but does not reach the Worker while routing waits. */
export const UnroutedMessage = z.object({
  trigger: z.string(),
  ticket: z.string(),
  excerpt: z.string(),
  waitsFor: z.enum(["pause", "model", "budget"]),
});
export type UnroutedMessage = z.infer<typeof UnroutedMessage>;

/** Two tickets cannot both be merged as they are, or one ticket cannot be merged into its `branch`. */
export const TicketConflict = z.object({
  tickets: z.array(z.object({ id: z.string(), title: z.string() })),
  files: z.array(z.string()),
  branch: z.string().optional(),
  /** Says why git could not compare the changes. The `files` are then only possible conflicts. */
  problem: z.string().optional(),
});
export type TicketConflict = z.infer<typeof TicketConflict>;

/** Counts what has happened to tickets since a given time. */
export const Recap = z.object({ created: z.number(), done: z.number(), failed: z.number(), closed: z.number() });
export type Recap = z.infer<typeof Recap>;

const StatusPeriod = z.object({ status: TicketStatus, from: z.number(), to: z.number() });

/** Sums up the matching tickets that were merged in the period, each over its whole life. */
const MergedFigures = z.object({
  count: z.number(),
  withoutRework: z.number(),
  interruptions: z.number(),
  /** Counts the tickets on which people's time was measured. The median is of those alone. */
  measured: z.number(),
  medianAttentionMs: z.number().optional(),
});
export type MergedFigures = z.infer<typeof MergedFigures>;

/** A host of an earlier release gives no `merged`, and no ticket's interruptions, time or rework. */
export const Overview = z.object({
  /** Lists the newest tickets that match the filter. `matching` counts all of them. */
  tickets: z.array(
    z.object({
      id: z.string(),
      title: z.string(),
      status: TicketStatus,
      closure: TicketClosure.nullable(),
      evidence: Evidence.nullable(),
      /** The cost covers only the period shown. */
      costUsd: z.number(),
      estimatedUsd: z.number().optional(),
      stretches: z.array(StatusPeriod),
      interruptions: z.number().optional(),
      /** How long people have looked at the ticket in the editor. It is absent if that was never measured. */
      attentionMs: z.number().optional(),
      reworked: z.boolean().optional(),
    }),
  ),
  matching: z.number(),
  /** Counts the matching tickets that delivered a result in the period, and how often those needed a person first. */
  delivered: z.number(),
  interruptions: z.number(),
  /** Lists what the matching tickets spent each day. With no filter, the Router and the Watchdog are included. */
  days: z.array(z.object({ end: z.number(), spend: Spend })),
  merged: MergedFigures.optional(),
  now: z.number(),
});
export type Overview = z.infer<typeof Overview>;
