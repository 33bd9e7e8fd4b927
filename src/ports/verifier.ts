import type { VerificationOutcome, VerificationRequest } from "../domain/verification/request";
import type { CheckRunner } from "./check-runner";
import type { TreeStore } from "./tree-store";

/** Runs a commit's checks and labels the commit. The rules are in `core/verification`. */
export type Verifier = (
  request: VerificationRequest,
  trees: TreeStore,
  runner: CheckRunner,
) => Promise<VerificationOutcome>;
