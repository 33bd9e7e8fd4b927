import type { VerificationOutcome, VerificationRequest } from "../domain/verification/request";
import type { CheckRunner } from "./check-runner";
import type { TreeStore } from "./tree-store";

export type Verifier = (
  request: VerificationRequest,
  trees: TreeStore,
  runner: CheckRunner,
) => Promise<VerificationOutcome>;
