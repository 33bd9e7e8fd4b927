// What the merge queue asks of a device. The calls are plain data, because in a team they go over the network.
import * as z from "zod";
import { maskSecrets } from "../../lib/redaction";
import { CheckConsent } from "../sessions/device-call";
import { Permission } from "../tickets/approval";
import { NameList } from "../verification/evidence";
import { BatchStep } from "./queue";

const commit = z.hex().min(1);
/** A ticket's own changes are the difference between `base` and `commit`. */
const TicketChanges = z.object({ ticket: z.hex().min(1), base: commit, commit });

export const BatchCall = z.object({
  /** The call goes to this ticket's device. */
  ticket: z.hex().min(1),
  /** The branch's tip. */
  head: commit,
  /** A stranger's words or a fork's code drive the batch's one ticket, so it gets no network and nothing private. */
  untrusted: z.enum(["words", "fork"]).optional(),
  consent: CheckConsent,
});
export type BatchCall = z.infer<typeof BatchCall>;

export const AddChangesCall = BatchCall.extend({ onto: commit, changes: TicketChanges });
export type AddChangesCall = z.infer<typeof AddChangesCall>;

const CheckedChanges = TicketChanges.extend({
  request: z.string(),
  /** The Worker's own checks, which run if the verify commands do not cover the changes. */
  own: z.array(z.string()),
  /** These tests proved the ticket. They must still run, unless a later ticket that `isBuiltOn` it has replaced them. */
  provenBy: z.array(z.string()),
  isBuiltOn: z.boolean(),
  /** The person has seen that these tests no longer run. */
  missingTests: NameList.optional(),
});

export const CheckBatchCall = BatchCall.extend({
  /** This commit is `head` with the changes of all the `tickets`. */
  commit,
  tickets: z.array(CheckedChanges),
  /** Whatever fails is run once more, in case it is flaky. */
  retriesFailures: z.boolean(),
});
export type CheckBatchCall = z.infer<typeof CheckBatchCall>;

/** Nothing can be said until a person allows something, or until the `reason` is gone. */
export const BatchObstacle = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("asked"), permission: Permission }),
  z.object({ kind: z.literal("stalled"), reason: z.string() }),
]);
export type BatchObstacle = z.infer<typeof BatchObstacle>;

export const AddChangesOutcome = z.discriminatedUnion("kind", [
  BatchStep.extend({ kind: z.literal("added"), commit }),
  z.object({ kind: z.literal("conflict") }),
  ...BatchObstacle.options,
]);
export type AddChangesOutcome = z.infer<typeof AddChangesOutcome>;

export const CheckBatchOutcome = z.discriminatedUnion("kind", [
  /** `failure` tells a Worker what fails. Without it, the checks have passed. */
  z.object({ kind: z.literal("judged"), failure: z.string().optional() }),
  ...BatchObstacle.options,
]);
export type CheckBatchOutcome = z.infer<typeof CheckBatchOutcome>;

export function maskCheckOutput(outcome: CheckBatchOutcome, secrets: string[]): CheckBatchOutcome {
  if (outcome.kind === "judged")
    return { ...outcome, failure: outcome.failure && maskSecrets(outcome.failure, secrets) };
  if (outcome.kind !== "asked" || outcome.permission.kind !== "setUp") return outcome;
  const { fault } = outcome.permission;
  return { ...outcome, permission: { kind: "setUp", fault: { ...fault, output: maskSecrets(fault.output, secrets) } } };
}
