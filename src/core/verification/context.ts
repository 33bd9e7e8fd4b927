import type { VerificationRequest } from "../../domain/verification/request";
import type { CheckRunner } from "../../ports/check-runner";
import type { TreeStore } from "../../ports/tree-store";

export interface CheckDeps {
  trees: TreeStore;
  runner: CheckRunner;
}

/** A verification of the files `tree` against the files `baseTree`. */
export interface Assessment extends VerificationRequest, CheckDeps {
  tree: string;
  baseTree: string;
}
