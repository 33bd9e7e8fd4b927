import * as z from "zod";
import { Note } from "../knowledge/note";
import { PullRequest } from "../merging/pull-request";
import { Spend } from "../sessions/spend";
import { Evidence } from "../verification/evidence";
import { Finding } from "../watchdog/finding";
import { Need } from "./need";
import { TicketStatus } from "./status";
import { TicketClosure } from "./ticket";

/** A need, with what a person wants to know of its subject before opening it. */
export const NeedRow = Need.extend({
  title: z.string().optional(),
  evidence: Evidence.optional(),
  changedFiles: z.number().optional(),
  pull: PullRequest.optional(),
  /** All that a stranger has written. */
  message: z.string().optional(),
  proposed: Note.optional(),
  found: Finding.optional(),
});
export type NeedRow = z.infer<typeof NeedRow>;

/** A message to a ticket that is stored, and that its Worker does not get while routing waits. */
export const UnroutedMessage = z.object({
  trigger: z.string(),
  ticket: z.string(),
  excerpt: z.string(),
  waitsFor: z.enum(["pause", "model", "budget"]),
});
export type UnroutedMessage = z.infer<typeof UnroutedMessage>;

/** Two tickets that cannot both be merged as they are, or one ticket that cannot be merged into its `branch`. */
export const TicketConflict = z.object({
  tickets: z.array(z.object({ id: z.string(), title: z.string() })),
  files: z.array(z.string()),
  branch: z.string().optional(),
  /** Why git could not compare them. The `files` then only may conflict. */
  problem: z.string().optional(),
});
export type TicketConflict = z.infer<typeof TicketConflict>;

/** What has happened since some time. */
export const Recap = z.object({ created: z.number(), done: z.number(), failed: z.number(), closed: z.number() });
export type Recap = z.infer<typeof Recap>;

/** A status that a ticket had for a while. */
const StatusPeriod = z.object({ status: TicketStatus, from: z.number(), to: z.number() });

export const Overview = z.object({
  /** The newest that match. */
  tickets: z.array(
    z.object({
      id: z.string(),
      title: z.string(),
      status: TicketStatus,
      closure: TicketClosure.nullable(),
      evidence: Evidence.nullable(),
      /** Within the period. */
      costUsd: z.number(),
      stretches: z.array(StatusPeriod),
    }),
  ),
  matching: z.number(),
  /** Of all that match: how many delivered a result within the period, and how often those needed a person on the way to it. */
  delivered: z.number(),
  interruptions: z.number(),
  /** Within the period, by the tickets that match. With no words and no status, also by the Router and the Watchdog. */
  days: z.array(z.object({ end: z.number(), spend: Spend })),
  now: z.number(),
});
export type Overview = z.infer<typeof Overview>;
