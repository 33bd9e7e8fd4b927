import type { BacktestExclusion } from "../../domain/verification/backtest";
import { type CommandRun, hasRunFailed, listFailedTests } from "../../domain/verification/command-run";
import type { Evidence } from "../../domain/verification/evidence";
import { isDocument } from "../../domain/verification/file-kinds";
import type { ProjectCommands } from "../../domain/verification/request";
import { findSetUpFault } from "../../domain/verification/set-up-fault";
import type { TreeStore } from "../../ports/tree-store";
import { selectVerifyCommands } from "./assess";
import type { CheckDeps } from "./context";
import { copyTests } from "./proof";
import { readTestSources } from "./test-sources";

export interface PastCommit {
  commit: string;
  parent: string;
  message: string;
}

/** A past commit whose tests fail without its fix, and pass with it. */
export interface BacktestCase extends PastCommit {
  /** The parent's files with the commit's tests. */
  treeWithoutFix: string;
  /** The runs of the verify commands on the commit. */
  runsWithFix: CommandRun[];
}

/** Returns undefined unless the commit changes both tests and other code. */
export async function buildTreeWithoutFix(past: PastCommit, trees: TreeStore): Promise<string | undefined> {
  const tree = await withTestsOf(past.commit, past.parent, trees);
  const hasFix = (await trees.listChanges(tree, past.commit)).some(({ path }) => !isDocument(path));
  return hasFix && tree !== (await trees.resolveTree(past.parent)) ? tree : undefined;
}

/** Decides whether a commit suits a backtest. This uses the runs and no label, since a backtest tests the labels. */
export async function qualifyCase(
  past: Omit<BacktestCase, "runsWithFix">,
  verify: ProjectCommands["verify"],
  { trees, runner }: CheckDeps,
): Promise<BacktestCase | BacktestExclusion> {
  const { commands } = await selectVerifyCommands({ verify, baseTree: past.parent, tree: past.commit, trees });
  const runAll = async (tree: string, purpose: "before" | "verify"): Promise<CommandRun[]> => {
    const runs: CommandRun[] = [];
    for (const command of commands) runs.push(await runner.run(tree, command, purpose));
    return runs;
  };
  const before = await runAll(past.treeWithoutFix, "before");
  if (!before.some(hasRunFailed)) return commands.length > 0 ? "passedBefore" : "noTests";
  const after = await runAll(past.commit, "verify");
  if (after.some((run) => run.exitCode === null || findSetUpFault(run))) return "cannotRun";
  const passedBefore = new Set(before.flatMap(passedTestNames));
  const breaksTest = after.flatMap(listFailedTests).some(({ name }) => passedBefore.has(name));
  if (breaksTest || after.some(({ errors }) => errors.length > 0)) return "failsAfter";
  const isFixed = (run: CommandRun, index: number): boolean =>
    run.errors.length > 0 || listFailedTests(run).some(({ name }) => passedTestNames(after[index]).includes(name));
  return before.some(isFixed) ? { ...past, runsWithFix: after } : "failsAfter";
}

/** Whether a change passes every test that the real commit passes, with the real commit's tests in place of its own. */
export async function solvesCase(change: string, past: BacktestCase, { trees, runner }: CheckDeps): Promise<boolean> {
  const tree = await withTestsOf(past.commit, change, trees);
  for (const realRun of past.runsWithFix) {
    const run = await runner.run(tree, realRun.command, "verify");
    const passed = new Set(passedTestNames(run));
    if (run.errors.length > 0 || passedTestNames(realRun).some((name) => !passed.has(name))) return false;
  }
  return true;
}

/** Removing a test rules out `verified`, so `checked` is right if only tests that the real commit lacks are gone. */
export function isLabelRight(evidence: Evidence | null, solved: boolean, past: BacktestCase): boolean {
  if (!solved) return evidence?.label !== "verified";
  if (evidence?.label !== "checked") return evidence?.label === "verified";
  const kept = past.runsWithFix.flatMap(passedTestNames);
  return evidence.missingTests?.names.every((name) => !kept.includes(name)) ?? false;
}

async function withTestsOf(source: string, tree: string, trees: TreeStore): Promise<string> {
  return copyTests(trees, await readTestSources(trees, tree, source), source, tree);
}

function passedTestNames(run: CommandRun | undefined): string[] {
  return run?.outcomes?.flatMap(({ name, status }) => (status === "passed" ? name : [])) ?? [];
}
