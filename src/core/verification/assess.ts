import {
  type CommandRun,
  hasRunFailed,
  listFailedTests,
  toCheck,
  wasKilled,
} from "../../domain/verification/command-run";
import { type CheckWithOutput, type Evidence, toNameList } from "../../domain/verification/evidence";
import { isDocument } from "../../domain/verification/file-kinds";
import { ALL_PATHS, type VerificationOutcome } from "../../domain/verification/request";
import { runAuthorChecks } from "./author-checks";
import { compareWithRetries, type RunComparison } from "./compare-runs";
import type { Assessment } from "./context";
import { describeCheckFailure } from "./describe-failure";
import { proveByTests } from "./proof";
import { runOnResultAndBase, type RunPair } from "./run-pair";
import { readTestSources } from "./test-sources";

/** Runs the verify commands on the result and on its base, then the author's own checks, and chooses the label. */
export async function assessTree(assessment: Assessment): Promise<VerificationOutcome> {
  const { commit, tree, baseTree, reproduction, waived = [], trees, runner } = assessment;
  const { commands, uncheckedFiles } = await selectVerifyCommands(assessment);
  const sources = await readTestSources(trees, baseTree, tree);

  const pairs: RunPair[] = [];
  for (const command of commands) {
    const pair = await runOnResultAndBase(assessment, command);
    if (pair.fault && !waived.includes(pair.fault.subject)) return { fault: pair.fault };
    pairs.push(pair);
  }
  const reproduced = reproduction && (await runner.run(reproduction.tree, reproduction.command, "before"));

  const context = { ...assessment, sources, reproduced: listFailedTests(reproduced ?? {}) };
  const comparisons: RunComparison[] = [];
  for (const pair of pairs.filter(couldRun)) comparisons.push(await compareWithRetries(pair, context));
  const testNames = (kind: "broken" | "redBefore" | "flaky" | "missing"): string[] =>
    comparisons.flatMap((comparison) => comparison[kind]).map(({ name }) => name);
  const [redBefore, flaky, missingTests] = [testNames("redBefore"), testNames("flaky"), testNames("missing")];
  const author = await runAuthorChecks({ ...assessment, commands, reproduced, excused: [...redBefore, ...flaky] });
  const verifyProblems = comparisons.flatMap((comparison) => describeCheckFailure("verify", comparison) ?? []);
  const problems = [...verifyProblems, ...author.problems];

  const passed = comparisons.filter(({ result }) => mayHavePassedTests(result));
  // If the base's run was killed, nothing shows which of its tests the result has lost.
  const isIncomplete = passed.some(({ result, base }) => wasKilled(result) || (base !== undefined && wasKilled(base)));
  const hasGaps =
    isIncomplete ||
    missingTests.length + uncheckedFiles.length > 0 ||
    passed.some(({ result }) => result.errors.length > 0);
  const label = chooseLabel({
    failing: problems.length > 0 || comparisons.some(failsOutsideTests),
    verified: passed.length > 0 && passed.length === commands.length && !hasGaps,
    checked: passed.length > 0 || missingTests.length > 0 || author.passed,
  });
  const proof = label === "verified" ? await proveByTests(context, comparisons) : undefined;
  const proven = label === "verified" && (proof !== undefined || author.proves);
  const runWithoutFix = proof?.run ?? (proven ? reproduced : undefined);
  return {
    problems,
    evidence: {
      label,
      proven,
      failsOnBase: label === "failing" ? problems.length === 0 : redBefore.length > 0,
      altered: proven ? [] : author.altered,
      commit,
      checks: [...listChecks(pairs), ...author.checks, ...(runWithoutFix ? [toCheck("before", runWithoutFix)] : [])],
      broken: toNameList(testNames("broken")),
      redBefore: toNameList(redBefore),
      flaky: toNameList(flaky),
      changedTests: toNameList(comparisons.flatMap(({ changed }) => changed)),
      missingTests: toNameList(missingTests),
      provenBy: toNameList(proof?.tests ?? []),
      uncheckedFiles: toNameList(uncheckedFiles),
    },
  };
}

/** Returns the verify commands whose paths have changed, and the changed code that no command covers. */
export async function selectVerifyCommands(
  change: Pick<Assessment, "verify" | "baseTree" | "tree" | "trees">,
): Promise<{ commands: string[]; uncheckedFiles: string[] }> {
  const { verify, baseTree, tree, trees } = change;
  const commands = new Set<string>();
  const unmatched = new Set((await trees.listChanges(baseTree, tree)).map(({ path }) => path));
  for (const [glob, command] of Object.entries(verify)) {
    const files = await trees.listChanges(baseTree, tree, glob === ALL_PATHS ? undefined : glob);
    if (files.length > 0) commands.add(command);
    for (const { path } of files) unmatched.delete(path);
  }
  const uncheckedFiles = Object.keys(verify).length > 0 ? [...unmatched].filter((path) => !isDocument(path)) : [];
  return { commands: [...commands], uncheckedFiles };
}

/** A command that was denied or cannot start neither passes nor fails. A missing service stops only some tests. */
function couldRun({ result, fault }: RunPair): boolean {
  return result.exitCode !== null && (!fault || fault.cause === "service");
}

/** Whether the run had errors outside any test. They are excused if a person waived a fault and some test passed. */
export function failsOutsideTests({ result, fault }: RunPair): boolean {
  return result.errors.length > 0 && !(fault && result.outcomes && mayHavePassedTests(result));
}

/** False only if the run has a test report, and no test in it passed. */
function mayHavePassedTests({ outcomes }: CommandRun): boolean {
  return !outcomes || outcomes.some(({ status }) => status === "passed");
}

/** Returns the first label whose condition holds. */
function chooseLabel(conditions: Record<"failing" | "verified" | "checked", boolean>): Evidence["label"] {
  return (["failing", "verified", "checked"] as const).find((label) => conditions[label]) ?? "unchecked";
}

/** A run on the base is listed only if something was compared with it. */
function listChecks(pairs: RunPair[]): CheckWithOutput[] {
  const setUp = pairs[0]?.result.setUp;
  const checks = setUp ? [toCheck("setUp", setUp)] : [];
  for (const { result, base } of pairs) {
    checks.push(toCheck("verify", result));
    if (base && (base.outcomes ?? hasRunFailed(result))) checks.push(toCheck("base", base));
  }
  return checks;
}
