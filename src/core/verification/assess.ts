import {
  type CommandRun,
  hasRunFailed,
  listFailedTests,
  type TestOutcome,
  toCheck,
} from "../../domain/verification/command-run";
import { type CheckWithOutput, type Evidence, toNameList } from "../../domain/verification/evidence";
import { isDocument } from "../../domain/verification/file-kinds";
import { ALL_PATHS, type VerificationOutcome, type VerificationRequest } from "../../domain/verification/request";
import type { CheckRunner } from "../../ports/check-runner";
import type { TreeStore } from "../../ports/tree-store";
import { runAuthorChecks } from "./author-checks";
import { compareWithRetries, type RunComparison } from "./compare-runs";
import { describeCheckFailure } from "./describe-failure";
import { proveByTests } from "./proof";
import { runOnResultAndBase, type RunPair } from "./run-pair";
import { readTestSources } from "./test-sources";

/** The files `tree`, to be judged against the base `on`. */
export interface AssessmentRequest extends VerificationRequest {
  tree: string;
  baseTree: string;
}

export async function assessTree(
  candidate: AssessmentRequest,
  trees: TreeStore,
  runner: CheckRunner,
): Promise<VerificationOutcome> {
  const { commit, tree, baseTree: on, request, reproduction, waived = [] } = candidate;
  const { commands, uncheckedFiles } = await selectVerifyCommands(candidate, trees);
  const sources = await readTestSources(trees, on, tree);

  const all: RunPair[] = [];
  for (const command of commands) {
    const sides = await runOnResultAndBase({ command, tree, on }, trees, runner);
    if (sides.fault && !waived.includes(sides.fault.subject)) return { fault: sides.fault };
    all.push(sides);
  }
  const reproduced = reproduction && (await runner.run(reproduction.tree, reproduction.command, "before"));

  const comparisons: RunComparison[] = [];
  for (const sides of all.filter(couldRun)) {
    const context = { sources, request, reproduced: listFailedTests(reproduced ?? {}) };
    const { command } = sides.result;
    const retry = (side: "base" | "result"): Promise<CommandRun> =>
      side === "base" ? runner.run(on, command, "base", "retry") : runner.run(tree, command, "verify", "retry");
    comparisons.push(await compareWithRetries(sides, context, retry));
  }
  const tests = (pick: (one: RunComparison) => TestOutcome[]): string[] =>
    comparisons.flatMap(pick).map(({ name }) => name);
  const redBefore = tests((one) => one.redBefore);
  const flaky = tests((one) => one.flaky);
  const own = await runAuthorChecks(
    { ...candidate, commands, reproduced, excused: [...redBefore, ...flaky] },
    trees,
    runner,
  );
  const problems = [...comparisons.flatMap((one) => describeCheckFailure("verify", one) ?? []), ...own.problems];

  const missingTests = tests((one) => one.missing);
  const passed = comparisons.filter(({ result }) => hasPassingTest(result));
  const hasGaps =
    missingTests.length + uncheckedFiles.length > 0 || passed.some(({ result }) => result.errors.length > 0);
  const label = chooseLabel({
    failing: problems.length > 0 || comparisons.some(failsOutsideTests),
    verified: passed.length > 0 && passed.length === commands.length && !hasGaps,
    checked: passed.length > 0 || missingTests.length > 0 || own.passed,
  });
  const proof =
    label === "verified" ? await proveByTests({ ...candidate, sources, comparisons }, trees, runner) : undefined;
  const proven = label === "verified" && (proof !== undefined || own.proves);
  const before = proof?.run ?? (proven ? reproduced : undefined);
  return {
    problems,
    evidence: {
      label,
      proven,
      failsOnBase: label === "failing" ? problems.length === 0 : redBefore.length > 0,
      altered: proven ? [] : own.altered,
      commit,
      checks: [...listChecks(all), ...own.checks, ...(before ? [toCheck("before", before)] : [])],
      broken: toNameList(tests((one) => one.broken)),
      redBefore: toNameList(redBefore),
      flaky: toNameList(flaky),
      changedTests: toNameList(comparisons.flatMap(({ changed }) => changed)),
      missingTests: toNameList(missingTests),
      provenBy: toNameList(proof?.tests ?? []),
      uncheckedFiles: toNameList(uncheckedFiles),
    },
  };
}

/** The verify commands whose paths have changed, and the changed code that none of them is for. */
export async function selectVerifyCommands(
  { verify, baseTree: on, tree }: Pick<AssessmentRequest, "verify" | "baseTree" | "tree">,
  trees: TreeStore,
): Promise<{ commands: string[]; uncheckedFiles: string[] }> {
  const commands = new Set<string>();
  const unmatched = new Set((await trees.listChanges(on, tree)).map(({ path }) => path));
  for (const [glob, command] of Object.entries(verify)) {
    const files = await trees.listChanges(on, tree, glob === ALL_PATHS ? undefined : glob);
    if (files.length > 0) commands.add(command);
    for (const { path } of files) unmatched.delete(path);
  }
  const uncheckedFiles = Object.keys(verify).length > 0 ? [...unmatched].filter((path) => !isDocument(path)) : [];
  return { commands: [...commands], uncheckedFiles };
}

/** A command that was denied, or that cannot start, neither passes nor fails. Without a service, the other tests still run. */
function couldRun({ result, fault }: RunPair): boolean {
  return result.exitCode !== null && (!fault || fault.cause === "service");
}

/** Tests that cannot start for want of a service, which a person has chosen to do without, leave a gap and no failure. */
function failsOutsideTests({ result, fault }: RunPair): boolean {
  return result.errors.length > 0 && !(fault && result.outcomes && hasPassingTest(result));
}

function hasPassingTest({ outcomes }: CommandRun): boolean {
  return !outcomes || outcomes.some(({ status }) => status === "passed");
}

/** The first that holds. */
function chooseLabel(holds: Record<"failing" | "verified" | "checked", boolean>): Evidence["label"] {
  return (["failing", "verified", "checked"] as const).find((label) => holds[label]) ?? "unchecked";
}

/** The run on the base is listed if something was compared with it. */
function listChecks(all: RunPair[]): CheckWithOutput[] {
  const setUp = all[0]?.result.setUp;
  return [
    ...(setUp ? [toCheck("setUp", setUp)] : []),
    ...all.flatMap(({ result, base }) => [
      toCheck("verify", result),
      ...(base && (base.outcomes ?? hasRunFailed(result)) ? [toCheck("base", base)] : []),
    ]),
  ];
}
