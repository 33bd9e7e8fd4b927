import type { CheckBatchCall, CheckBatchOutcome } from "../domain/merging/queue-checks";
import type { ProjectCommands, VerificationOutcome, VerificationRequest } from "../domain/verification/request";
import type { CheckRunner } from "./check-runner";
import type { SiteCamera } from "./site-camera";
import type { TreeStore } from "./tree-store";

/** Runs a commit's checks and labels the commit. The rules are in `core/verification`. */
export type Verifier = (
  request: VerificationRequest,
  trees: TreeStore,
  runner: CheckRunner,
  camera?: SiteCamera,
) => Promise<VerificationOutcome>;

/** Runs the checks of several tickets that have been put together on a branch's tip. */
export type BatchVerifier = (
  request: CheckBatchCall & Pick<ProjectCommands, "verify">,
  trees: TreeStore,
  runner: CheckRunner,
) => Promise<CheckBatchOutcome>;
