import { type CommandRun, listFailedTests, type TestOutcome } from "../../domain/verification/command-run";
import type { Assessment } from "./context";
import { findRequestedTests } from "./requested-tests";
import type { RunPair } from "./run-pair";
import { compareSuites } from "./suite-changes";
import { isTestChanged, type TestSources } from "./test-sources";

/** What one verify command shows about a result, once its run on the base is taken into account. */
export interface RunComparison extends RunPair {
  /** The failures outside the tests that the base does not have. */
  errors: string[];
  /** The failing tests that the author must fix. `redBefore` has the others, which fail on the base too. */
  broken: TestOutcome[];
  redBefore: TestOutcome[];
  flaky: TestOutcome[];
  missing: TestOutcome[];
  /** The names of the tests whose source has changed. */
  changed: string[];
  /** The tests that would prove the fix if they failed without it. */
  proofCandidates: TestOutcome[];
}

export interface ComparisonContext extends Assessment {
  sources: TestSources;
  /** The tests that failed in the author's reproduction. */
  reproduced: TestOutcome[];
  /** The names of further tests whose failure on the base does not excuse them. */
  required?: string[];
  /** The caller repeats a failing run itself, if that turns out to matter. */
  skipsRetry?: boolean;
}

/** Compares the two runs, and repeats one of them where a flaky test could make the outcome wrong. */
export async function compareWithRetries(pair: RunPair, context: ComparisonContext): Promise<RunComparison> {
  const { tree, baseTree, runner } = context;
  const { command } = pair.result;
  const first = compareRuns(pair, context, []);
  // A test that fails for another reason on the base may only have been unlucky there.
  const isDoubtful = first.redBefore.some(
    (test) => failureReason(test) !== failureReason(pair.base?.outcomes?.find(({ name }) => name === test.name)),
  );
  let { base } = pair;
  if (base && isDoubtful) base = withoutFlaky(base, await runner.run(baseTree, command, "base", "retry"));
  const second = base === pair.base ? first : compareRuns({ ...pair, base }, context, []);
  if (second.broken.length === 0 || context.skipsRetry) return second;
  const flaky = findFlakyTests(pair.result, await runner.run(tree, command, "verify", "retry"));
  return compareRuns({ ...pair, base }, context, flaky);
}

function compareRuns(pair: RunPair, context: ComparisonContext, flaky: TestOutcome[]): RunComparison {
  const { sources, request, reproduced, required = [] } = context;
  const { result, base } = pair;
  const failing = listFailedTests(result).filter((test) => !includesTest(flaky, test));
  const redOnBase = listFailedTests(base ?? {});
  const asked = [
    ...findRequestedTests(request, redOnBase),
    ...selectReproduced(reproduced, redOnBase, failing),
    ...redOnBase.filter(({ name }) => required.includes(name)),
  ];
  const isExcused = (test: TestOutcome): boolean =>
    includesTest(redOnBase, test) && !includesTest(asked, test) && !isTestChanged(test, sources);
  const broken = failing.filter((test) => !isExcused(test));

  const suite = compareSuites(base?.outcomes ?? [], result.outcomes ?? [], sources);
  const newOrAsked = [...suite.added, ...(result.outcomes ?? []).filter((test) => includesTest(asked, test))];
  return {
    ...pair,
    errors: findNewErrors(pair, broken.length + flaky.length > 0),
    broken,
    redBefore: failing.filter(isExcused),
    flaky,
    // A failure outside the tests, such as a build error, explains why tests did not run.
    missing: result.errors.length > 0 ? [] : suite.missing,
    changed: suite.changed,
    proofCandidates: newOrAsked.filter((test) => test.status === "passed" && !includesTest(flaky, test)),
  };
}

function findNewErrors({ result, base }: RunPair, isExplained: boolean): string[] {
  if (result.setUp?.exitCode && !base?.setUp?.exitCode) return [result.setUp.command];
  const errors = result.errors.filter((error) => !base?.errors.includes(error));
  // The same failing tests left the exit code at 0 on the base, so something else makes the command fail on the result.
  const failsAnew = result.exitCode && base?.exitCode === 0 && listFailedTests(result).length > 0 && !isExplained;
  return errors.length === 0 && failsAnew ? [result.command] : errors;
}

/** Returns the start of a failure's message, without the line numbers, times and addresses that differ between runs. */
function failureReason(test: TestOutcome | undefined): string | undefined {
  return test?.message?.replace(/0x[\da-f]+|\d+/g, "").slice(0, 200);
}

function withoutFlaky(first: CommandRun, second: CommandRun): CommandRun {
  const flaky = findFlakyTests(first, second);
  const passIfFlaky = (test: TestOutcome): TestOutcome => (flaky.includes(test) ? { ...test, status: "passed" } : test);
  return { ...first, outcomes: first.outcomes?.map(passIfFlaky) };
}

function findFlakyTests(first: CommandRun, second: CommandRun): TestOutcome[] {
  const statuses = new Map(second.outcomes?.map(({ name, status }) => [name, status]));
  return listFailedTests(first).filter(({ name }) => statuses.get(name) === "passed");
}

/**
 * A reproduction that ran a whole suite also hit tests that were failing already. The tests that it was meant for are
 * those that do not fail on the base, or else those that have been fixed since, or else all of them.
 */
function selectReproduced(reproduced: TestOutcome[], redOnBase: TestOutcome[], failing: TestOutcome[]): TestOutcome[] {
  const newlyFailing = reproduced.filter((test) => !includesTest(redOnBase, test));
  const fixed = reproduced.filter((test) => !includesTest(failing, test));
  return [newlyFailing, fixed].find((tests) => tests.length > 0) ?? reproduced;
}

function includesTest(tests: TestOutcome[], { name }: TestOutcome): boolean {
  return tests.some((test) => test.name === name);
}
