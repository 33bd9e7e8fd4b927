import type { Exclusion } from "../../domain/backtest";
import { type CommandRun, failedTests, hasFailed } from "../../domain/command-run";
import type { Evidence } from "../../domain/evidence";
import { isDocument } from "../../domain/paths";
import { faultOf } from "../../domain/set-up-fault";
import type { CheckRunner, ProjectCommands, Trees } from "../../domain/verification";
import { commandsFor } from "./assess";
import { testsOnBase } from "./proof";
import { readTestSources } from "./test-sources";

export interface PastCommit {
  commit: string;
  parent: string;
  message: string;
}

/** A past commit whose tests fail before it and pass after. */
export interface BacktestCase extends PastCommit {
  /** The parent's files with the commit's tests. */
  unfixed: string;
  /** The runs of the verify commands on the commit. */
  after: CommandRun[];
}

/** The parent's files with the commit's tests. Undefined unless the commit changes both tests and other code. */
export async function withoutFix({ commit, parent }: PastCommit, trees: Trees): Promise<string | undefined> {
  const unfixed = await withTestsOf(commit, parent, trees);
  const hasFix = (await trees.changes(unfixed, commit)).some(({ path }) => !isDocument(path));
  return hasFix && unfixed !== (await trees.treeOf(parent)) ? unfixed : undefined;
}

/** It goes by the runs themselves and by no label, since the labels are what a backtest puts to the test. */
export async function qualify(
  past: Omit<BacktestCase, "after">,
  verify: ProjectCommands["verify"],
  trees: Trees,
  runner: CheckRunner,
): Promise<BacktestCase | Exclusion> {
  const { commit, parent, unfixed } = past;
  const { commands } = await commandsFor({ verify, on: parent, tree: commit }, trees);
  const runAll = async (tree: string, purpose: "before" | "verify"): Promise<CommandRun[]> => {
    const runs: CommandRun[] = [];
    for (const command of commands) runs.push(await runner.run(tree, command, purpose));
    return runs;
  };
  const before = await runAll(unfixed, "before");
  if (!before.some(hasFailed)) return commands.length > 0 ? "passedBefore" : "noTests";
  const after = await runAll(commit, "verify");
  if (after.some((run) => run.exitCode === null || faultOf(run))) return "cannotRun";
  const passedBefore = new Set(before.flatMap(passing));
  const breaksTest = after.flatMap(failedTests).some(({ name }) => passedBefore.has(name));
  if (breaksTest || after.some(({ errors }) => errors.length > 0)) return "failsAfter";
  const turnsGreen = (run: CommandRun, index: number): boolean =>
    before[index] !== undefined &&
    (before[index].errors.length > 0 || failedTests(before[index]).some(({ name }) => passing(run).includes(name)));
  return after.some(turnsGreen) ? { ...past, after } : "failsAfter";
}

/** Whether a change passes every test that the real commit passes, with the real commit's tests in place of its own. */
export async function solves(
  change: string,
  { commit, after }: BacktestCase,
  trees: Trees,
  runner: CheckRunner,
): Promise<boolean> {
  const tree = await withTestsOf(commit, change, trees);
  for (const real of after) {
    const run = await runner.run(tree, real.command, "verify");
    const passed = new Set(passing(run));
    if (run.errors.length > 0 || passing(real).some((name) => !passed.has(name))) return false;
  }
  return true;
}

/** Removing a test rules out `verified`, so `checked` is right for a result that removes only what the real commit does. */
export function isLabelRight(evidence: Evidence | null, solved: boolean, { after }: BacktestCase): boolean {
  if (!solved) return evidence?.label !== "verified";
  if (evidence?.label !== "checked") return evidence?.label === "verified";
  const kept = after.flatMap(passing);
  return evidence.missingTests?.names.every((name) => !kept.includes(name)) ?? false;
}

async function withTestsOf(source: string, tree: string, trees: Trees): Promise<string> {
  return testsOnBase(trees, tree, source, await readTestSources(trees, tree, source));
}

function passing({ outcomes = [] }: CommandRun): string[] {
  return outcomes.flatMap(({ name, status }) => (status === "passed" ? name : []));
}
