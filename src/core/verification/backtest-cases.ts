import type { BacktestExclusion } from "../../domain/verification/backtest";
import { type CommandRun, hasRunFailed, listFailedTests } from "../../domain/verification/command-run";
import type { Evidence } from "../../domain/verification/evidence";
import { isDocument } from "../../domain/verification/file-kinds";
import type { ProjectCommands } from "../../domain/verification/request";
import { findSetUpFault } from "../../domain/verification/set-up-fault";
import type { CheckRunner } from "../../ports/check-runner";
import type { TreeStore } from "../../ports/tree-store";
import { selectVerifyCommands } from "./assess";
import { copyTestsOntoBase } from "./proof";
import { readTestSources } from "./test-sources";

export interface PastCommit {
  commit: string;
  parent: string;
  message: string;
}

/** A past commit whose tests fail before it and pass after. */
export interface BacktestCase extends PastCommit {
  /** The parent's files with the commit's tests. */
  treeWithoutFix: string;
  /** The runs of the verify commands on the commit. */
  runsWithFix: CommandRun[];
}

/** The parent's files with the commit's tests. Undefined unless the commit changes both tests and other code. */
export async function buildTreeWithoutFix(
  { commit, parent }: PastCommit,
  trees: TreeStore,
): Promise<string | undefined> {
  const unfixed = await withTestsOf(commit, parent, trees);
  const hasFix = (await trees.listChanges(unfixed, commit)).some(({ path }) => !isDocument(path));
  return hasFix && unfixed !== (await trees.resolveTree(parent)) ? unfixed : undefined;
}

/** It goes by the runs themselves and by no label, since the labels are what a backtest puts to the test. */
export async function qualifyBacktestCase(
  past: Omit<BacktestCase, "runsWithFix">,
  verify: ProjectCommands["verify"],
  trees: TreeStore,
  runner: CheckRunner,
): Promise<BacktestCase | BacktestExclusion> {
  const { commit, parent, treeWithoutFix: unfixed } = past;
  const { commands } = await selectVerifyCommands({ verify, baseTree: parent, tree: commit }, trees);
  const runAll = async (tree: string, purpose: "before" | "verify"): Promise<CommandRun[]> => {
    const runs: CommandRun[] = [];
    for (const command of commands) runs.push(await runner.run(tree, command, purpose));
    return runs;
  };
  const before = await runAll(unfixed, "before");
  if (!before.some(hasRunFailed)) return commands.length > 0 ? "passedBefore" : "noTests";
  const after = await runAll(commit, "verify");
  if (after.some((run) => run.exitCode === null || findSetUpFault(run))) return "cannotRun";
  const passedBefore = new Set(before.flatMap(passedTestNames));
  const breaksTest = after.flatMap(listFailedTests).some(({ name }) => passedBefore.has(name));
  if (breaksTest || after.some(({ errors }) => errors.length > 0)) return "failsAfter";
  const turnsGreen = (run: CommandRun, index: number): boolean =>
    before[index] !== undefined &&
    (before[index].errors.length > 0 ||
      listFailedTests(before[index]).some(({ name }) => passedTestNames(run).includes(name)));
  return after.some(turnsGreen) ? { ...past, runsWithFix: after } : "failsAfter";
}

/** Whether a change passes every test that the real commit passes, with the real commit's tests in place of its own. */
export async function solvesBacktestCase(
  change: string,
  { commit, runsWithFix: after }: BacktestCase,
  trees: TreeStore,
  runner: CheckRunner,
): Promise<boolean> {
  const tree = await withTestsOf(commit, change, trees);
  for (const real of after) {
    const run = await runner.run(tree, real.command, "verify");
    const passed = new Set(passedTestNames(run));
    if (run.errors.length > 0 || passedTestNames(real).some((name) => !passed.has(name))) return false;
  }
  return true;
}

/** Removing a test rules out `verified`, so `checked` is right for a result that removes only what the real commit does. */
export function isLabelRight(
  evidence: Evidence | null,
  solved: boolean,
  { runsWithFix: after }: BacktestCase,
): boolean {
  if (!solved) return evidence?.label !== "verified";
  if (evidence?.label !== "checked") return evidence?.label === "verified";
  const kept = after.flatMap(passedTestNames);
  return evidence.missingTests?.names.every((name) => !kept.includes(name)) ?? false;
}

async function withTestsOf(source: string, tree: string, trees: TreeStore): Promise<string> {
  return copyTestsOntoBase(trees, tree, source, await readTestSources(trees, tree, source));
}

function passedTestNames({ outcomes = [] }: CommandRun): string[] {
  return outcomes.flatMap(({ name, status }) => (status === "passed" ? name : []));
}
