import * as z from "zod";
import { Evidence } from "./evidence";
import { Finding } from "./finding";
import { Pull } from "./forge";
import { Note } from "./memory";
import { Spend } from "./model";
import { Need } from "./need";
import { Closure, Status } from "./ticket";

/** A need, with what a person wants to know of its subject before opening it. */
export const NeedRow = Need.extend({
  title: z.string().optional(),
  evidence: Evidence.optional(),
  changedFiles: z.number().optional(),
  pull: Pull.optional(),
  /** All that a stranger has written. */
  message: z.string().optional(),
  proposed: Note.optional(),
  found: Finding.optional(),
});
export type NeedRow = z.infer<typeof NeedRow>;

/** A message to a ticket that is stored, and that its Worker does not get while routing waits. */
export const Unrouted = z.object({
  trigger: z.string(),
  ticket: z.string(),
  excerpt: z.string(),
  waitsFor: z.enum(["pause", "model", "budget"]),
});
export type Unrouted = z.infer<typeof Unrouted>;

/** Two tickets that cannot both be merged as they are, or one ticket that cannot be merged into its `branch`. */
export const Conflict = z.object({
  tickets: z.array(z.object({ id: z.string(), title: z.string() })),
  files: z.array(z.string()),
  branch: z.string().optional(),
  /** Why git could not compare them. The `files` then only may conflict. */
  problem: z.string().optional(),
});
export type Conflict = z.infer<typeof Conflict>;

/** What has happened since some time. */
export const Recap = z.object({ created: z.number(), done: z.number(), failed: z.number(), closed: z.number() });
export type Recap = z.infer<typeof Recap>;

/** A status that a ticket had for a while. */
const Stretch = z.object({ status: Status, from: z.number(), to: z.number() });

export const Overview = z.object({
  /** The newest that match. */
  tickets: z.array(
    z.object({
      id: z.string(),
      title: z.string(),
      status: Status,
      closure: Closure.nullable(),
      evidence: Evidence.nullable(),
      /** Within the period. */
      costUsd: z.number(),
      stretches: z.array(Stretch),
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

/** What is connected to a hub. */
export const Team = z.object({ devices: z.array(z.string()), loops: z.number() });
export type Team = z.infer<typeof Team>;
