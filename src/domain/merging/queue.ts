import * as z from "zod";
import { Permission } from "../tickets/approval";

/** A person's yes: this commit of the ticket may land on this branch, in this checkout. */
export const QueuedLanding = z.object({
  ticket: z.string(),
  commit: z.hex(),
  branch: z.string(),
  checkout: z.string(),
  by: z.string(),
  /** The person said yes beforehand, through this landing rule. */
  rule: z.string().optional(),
});
export type QueuedLanding = z.infer<typeof QueuedLanding>;

/** Entries with the same target land one after another. */
export const LandingTarget = QueuedLanding.pick({ checkout: true, branch: true });
export type LandingTarget = z.infer<typeof LandingTarget>;

export function isSameTarget(one: LandingTarget, other: LandingTarget): boolean {
  return one.checkout === other.checkout && one.branch === other.branch;
}

/** A step is what the branch's files become when one ticket's own changes are put on the step before. */
export const BatchStep = z.object({
  tree: z.string(),
  /** These lockfiles conflicted, and the project's tool made them again. Every other file is as git merged it. */
  lockfiles: z.array(z.string()),
});

/** The last step's tree has passed the checks against `head`. The steps before it need not have been checked. */
export const CheckedBatch = LandingTarget.extend({
  /** The id is a commit of the runtime's, whose history has the tree of each step. It never lands itself. */
  id: z.string(),
  head: z.hex(),
  steps: z.array(QueuedLanding.extend(BatchStep.shape)),
});
export type CheckedBatch = z.infer<typeof CheckedBatch>;

/** Places an entry in a checked batch, as step number `index` of `size`. */
export const BatchPlace = BatchStep.extend({ batch: z.string(), head: z.hex(), index: z.int(), size: z.int() });

/** Says why an entry cannot land with its batch. With no `failure`, its changes conflict. */
export const Rejection = z.object({
  failure: z.string().optional(),
  /** The entry clashes with this ticket, and goes back after that one has landed. Otherwise it clashes with the branch. */
  after: z.string().optional(),
});
export type Rejection = z.infer<typeof Rejection>;

/** The checks have asked for a permission, and a person's answer is recorded under `need`. */
export const PermissionRequest = z.object({ need: z.string(), permission: Permission });
export type PermissionRequest = z.infer<typeof PermissionRequest>;

/** A ticket in the merge queue, as the view keeps it. */
export interface QueueEntry extends QueuedLanding {
  /** The ticket's id. */
  id: string;
  at: number;
  /** The branch's tip, or null until the person's process has reported one that the ticket's device has. */
  head: string | null;
  immediately: boolean;
  requests: PermissionRequest[];
  /** The entry's batch may have at most this many steps. */
  maxBatchSize?: number;
  /** The person's process cannot land the entry for now, for this reason. */
  hold?: string;
  /** The entry cannot be checked while the branch is at `head`. */
  stall?: { head: string; reason: string };
  place?: z.infer<typeof BatchPlace>;
  rejection?: Rejection;
}

export const QueueExit = z.object({
  ticket: z.string(),
  /**
   * - `closed`: the ticket has landed, or was discarded. Its `closure` says which.
   * - `stopped`, `message`, `changed`, `edited`: it was stopped, got a message or newer work, or was edited by hand.
   * - `dequeued`: a person took it out. `refused`: their process or their git hooks would not land it.
   * - `dependency`: it builds on a ticket that does not land.
   * - `conflict`, `failing`: it has gone back to its Worker.
   * - `unchecked`: the checks could not be run.
   */
  cause: z.enum([
    ...(["closed", "stopped", "message", "changed", "edited", "dequeued", "refused"] as const),
    ...(["dependency", "conflict", "failing", "unchecked"] as const),
  ]),
  /** Says the cause in English, with its details. */
  text: z.string(),
  at: z.number(),
});
export type QueueExit = z.infer<typeof QueueExit>;

/** Says what holds up an entry: its `cause`, and that in English with its details. */
export const QueueBlocker = z.object({
  /**
   * - `message`: a message to the ticket has not been routed. `need`: the checks wait for a person.
   * - `checkout`: see `holdLandings`. `tip`: see `reportTip`. `device`: the checks could not run, and are tried again.
   * - `dependency`: it builds on a ticket that is held up. `rejected`: it goes back once the others have landed.
   */
  cause: z.enum(["message", "need", "checkout", "tip", "device", "dependency", "rejected"]),
  text: z.string(),
});
export type QueueBlocker = z.infer<typeof QueueBlocker>;

export const QueueEntryStatus = QueuedLanding.extend({
  title: z.string(),
  at: z.number(),
  /** The branch's tip, as far as the queue knows it. */
  head: z.hex().nullable(),
  state: z.enum(["waiting", "checking", "checked", "blocked"]),
  blocker: QueueBlocker.optional(),
});
export type QueueEntryStatus = z.infer<typeof QueueEntryStatus>;

export const MergeQueueStatus = z.object({
  /** The oldest entry comes first. */
  entries: z.array(QueueEntryStatus),
  /** At most one batch is ready for each checkout and branch. */
  batches: z.array(CheckedBatch),
  /** Says why tickets that are not in the queue now last left it. The latest exit comes last. */
  exits: z.array(QueueExit),
});
export type MergeQueueStatus = z.infer<typeof MergeQueueStatus>;
