import { toCheck } from "../../domain/verification/command-run";
import { type CheckWithOutput, createUncheckedEvidence, toNameList } from "../../domain/verification/evidence";
import { isTestFile } from "../../domain/verification/file-kinds";
import type { VerificationOutcome, VerificationRequest } from "../../domain/verification/request";
import type { TreeStore } from "../../ports/tree-store";
import type { Verifier } from "../../ports/verifier";
import { assessTree } from "./assess";
import type { Assessment, CheckDeps } from "./context";
import { addPageEvidence } from "./pages/add-evidence";

const CONFLICT_MARKER = /^(<<<<<<<|>>>>>>>) [0-9a-f]{40}/m;

/** Labels a commit by what its checks show. Nothing here knows who wrote the commit, or how. */
export const verifyCommit: Verifier = async (request, trees, runner, camera) => {
  const { commit, conflicts = [] } = request;
  const markers = conflicts.length > 0 ? await checkConflictMarkers(trees, commit, conflicts) : undefined;
  if (markers?.exitCode) {
    return {
      evidence: { ...createUncheckedEvidence(commit), label: "failing", checks: [markers] },
      problems: [`These files still have conflict markers:\n${markers.text}`],
    };
  }
  const outcome = await assessWhatLands({ ...request, trees, runner });
  if ("fault" in outcome) return outcome;
  if (markers) outcome.evidence.checks.unshift(markers);
  return camera ? addPageEvidence(outcome, request, { trees, camera }) : outcome;
};

async function checkConflictMarkers(trees: TreeStore, commit: string, paths: string[]): Promise<CheckWithOutput> {
  const marked: string[] = [];
  for (const path of paths) if (CONFLICT_MARKER.test((await trees.readFile(commit, path)) ?? "")) marked.push(path);
  const command = `look for conflict markers in ${paths.join(", ")}`;
  return toCheck("markers", { command, exitCode: Number(marked.length > 0), text: marked.join("\n") });
}

/** A ticket may start from the person's uncommitted work. That does not land, so the label must hold without it. */
async function assessWhatLands(request: VerificationRequest & CheckDeps): Promise<VerificationOutcome> {
  const { commit, base, trees } = request;
  const withUncommitted: Assessment = { ...request, tree: commit, baseTree: base.commit };
  const uncommitted = (await trees.listChanges(base.head, base.commit)).map(({ path }) => path);
  if (uncommitted.length === 0) return assessTree(withUncommitted);

  // Changes that conflict with the last commit can land only together with the uncommitted work.
  const { tree, conflicts } = await trees.merge(base.commit, commit, base.head);
  const alone = conflicts.length > 0 ? undefined : await assessTree({ ...request, tree, baseTree: base.head });
  const passesAlone = alone !== undefined && "evidence" in alone && alone.evidence.label !== "failing";
  if (passesAlone && !uncommitted.some(isTestFile)) return alone;

  const together = await assessTree(withUncommitted);
  if ("fault" in together || together.problems.length > 0) return together;
  if (passesAlone) return alone;
  if (together.evidence.label === "failing" || together.evidence.label === "unchecked") return together;
  const names = toNameList(conflicts.length > 0 ? conflicts : uncommitted);
  return { ...together, evidence: { ...together.evidence, label: "checked", proven: false, uncommitted: names } };
}
