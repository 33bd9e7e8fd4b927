import { asCheck } from "../../domain/command-run";
import { type CheckRun, namesOf, uncheckedEvidence } from "../../domain/evidence";
import { isTestFile } from "../../domain/paths";
import type { CheckRunner, Trees, Verdict, VerificationRequest } from "../../domain/verification";
import { assess } from "./assess";

const MARKER = /^(<<<<<<<|>>>>>>>) [0-9a-f]{40}/m;

/** Labels a commit by what its checks show. It knows nothing of who wrote the commit, or how. */
export async function verify(request: VerificationRequest, trees: Trees, runner: CheckRunner): Promise<Verdict> {
  const { commit, conflicts = [] } = request;
  const markers = conflicts.length > 0 ? await findMarkers(trees, commit, conflicts) : undefined;
  if (markers?.exitCode) {
    return {
      evidence: { ...uncheckedEvidence(commit), label: "failing", checks: [markers] },
      problems: [`These files still have conflict markers:\n${markers.text}`],
    };
  }
  const verdict = await assessWhatLands(request, trees, runner);
  if (markers && "evidence" in verdict) verdict.evidence.checks.unshift(markers);
  return verdict;
}

async function findMarkers(trees: Trees, commit: string, paths: string[]): Promise<CheckRun> {
  const marked: string[] = [];
  for (const path of paths) if (MARKER.test((await trees.read(commit, path)) ?? "")) marked.push(path);
  const command = `look for conflict markers in ${paths.join(", ")}`;
  return asCheck("markers", { command, exitCode: Number(marked.length > 0), text: marked.join("\n") });
}

/** A ticket may start from the person's uncommitted work. That does not land, so the label must hold without it. */
async function assessWhatLands(request: VerificationRequest, trees: Trees, runner: CheckRunner): Promise<Verdict> {
  const { commit, base } = request;
  const withTheirWork = (): Promise<Verdict> => assess({ ...request, tree: commit, on: base.commit }, trees, runner);
  const uncommitted = (await trees.changes(base.head, base.commit)).map(({ path }) => path);
  if (uncommitted.length === 0) return withTheirWork();

  // Changes that conflict with the last commit can land only together with the uncommitted work.
  const { tree, conflicts } = await trees.merge(base.commit, commit, base.head);
  const alone = conflicts.length > 0 ? undefined : await assess({ ...request, tree, on: base.head }, trees, runner);
  if (passes(alone) && !uncommitted.some(isTestFile)) return alone;

  const together = await withTheirWork();
  if ("fault" in together || together.problems.length > 0) return together;
  if (passes(alone)) return alone;
  if (together.evidence.label === "failing" || together.evidence.label === "unchecked") return together;
  const names = namesOf(conflicts.length > 0 ? conflicts : uncommitted);
  return { ...together, evidence: { ...together.evidence, label: "checked", proven: false, uncommitted: names } };
}

function passes(verdict: Verdict | undefined): verdict is Extract<Verdict, { evidence: unknown }> {
  return verdict !== undefined && "evidence" in verdict && verdict.evidence.label !== "failing";
}
