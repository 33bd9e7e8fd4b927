import { type CommandRun, listFailedTests, type TestOutcome } from "../../domain/verification/command-run";
import { findRequestedTests } from "./requested-tests";
import type { RunPair } from "./run-pair";
import { compareSuites } from "./suite-changes";
import { isTestChanged, type TestSources } from "./test-sources";

/** How one verify command fares on a result, given how it fares on the base. */
export interface RunComparison extends RunPair {
  /** The failures outside the tests that the base does not have. */
  errors: string[];
  broken: TestOutcome[];
  redBefore: TestOutcome[];
  flaky: TestOutcome[];
  missing: TestOutcome[];
  /** The names of the tests whose source has changed. */
  changed: string[];
  /** The tests that would prove the fix if they failed without it. */
  proofCandidates: TestOutcome[];
}

interface ComparisonContext {
  sources: TestSources;
  request: string;
  /** The tests that failed in the Worker's reproduction. */
  reproduced: TestOutcome[];
}

/** Compares the two runs, and repeats one of them where a flaky test could make the outcome wrong. */
export async function compareWithRetries(
  sides: RunPair,
  context: ComparisonContext,
  retry: (side: "base" | "result") => Promise<CommandRun>,
): Promise<RunComparison> {
  const first = compareRuns(sides, context, []);
  // A test that fails for another reason on the base may only have been unlucky there.
  const isDoubtful = first.redBefore.some(
    (test) => failureReason(test) !== failureReason(sides.base?.outcomes?.find(({ name }) => name === test.name)),
  );
  const base = sides.base && isDoubtful ? withoutFlaky(sides.base, await retry("base")) : sides.base;
  const second = base === sides.base ? first : compareRuns({ ...sides, base }, context, []);
  if (second.broken.length === 0) return second;
  return compareRuns({ ...sides, base }, context, findFlakyTests(sides.result, await retry("result")));
}

function compareRuns(
  sides: RunPair,
  { sources, request, reproduced }: ComparisonContext,
  flaky: TestOutcome[],
): RunComparison {
  const { result, base } = sides;
  const failing = listFailedTests(result).filter((test) => !includesTest(flaky, test));
  const redOnBase = listFailedTests(base ?? {});
  const asked = [...findRequestedTests(request, redOnBase), ...selectReproducedTests(reproduced, redOnBase, failing)];
  const isExcused = (test: TestOutcome): boolean =>
    includesTest(redOnBase, test) && !includesTest(asked, test) && !isTestChanged(test, sources);
  const broken = failing.filter((test) => !isExcused(test));

  const suite = compareSuites(base?.outcomes ?? [], result.outcomes ?? [], sources);
  const mended = (result.outcomes ?? []).filter((test) => includesTest(asked, test));
  return {
    ...sides,
    errors: findNewErrors(sides, broken.length + flaky.length > 0),
    broken,
    redBefore: failing.filter(isExcused),
    flaky,
    // After a failure outside the tests, those that did not run are its consequence.
    missing: result.errors.length > 0 ? [] : suite.missing,
    changed: suite.changed,
    proofCandidates: [...suite.added, ...mended].filter(
      (test) => test.status === "passed" && !includesTest(flaky, test),
    ),
  };
}

function findNewErrors({ result, base }: RunPair, explained: boolean): string[] {
  if (result.setUp?.exitCode && !base?.setUp?.exitCode) return [result.setUp.command];
  const errors = result.errors.filter((error) => !base?.errors.includes(error));
  // The tests that fail on both sides did not make the command fail on the base, so something else has.
  const hidden = result.exitCode && base?.exitCode === 0 && listFailedTests(result).length > 0 && !explained;
  return errors.length === 0 && hidden ? [result.command] : errors;
}

/** The start of a failure's message, without the lines, times and addresses that differ between runs. */
function failureReason(test: TestOutcome | undefined): string | undefined {
  return test?.message?.replace(/0x[\da-f]+|\d+/g, "").slice(0, 200);
}

function withoutFlaky(first: CommandRun, second: CommandRun): CommandRun {
  const flaky = findFlakyTests(first, second);
  return {
    ...first,
    outcomes: first.outcomes?.map((test) => (flaky.includes(test) ? { ...test, status: "passed" } : test)),
  };
}

function findFlakyTests(first: CommandRun, second: CommandRun): TestOutcome[] {
  const statuses = new Map(second.outcomes?.map(({ name, status }) => [name, status]));
  return listFailedTests(first).filter(({ name }) => statuses.get(name) === "passed");
}

/**
 * A reproduction that ran a whole suite also met the tests that were red already. It was about the failures that the
 * base lacks, or else about those that have been mended since, or else about them all.
 */
function selectReproducedTests(
  reproduced: TestOutcome[],
  redOnBase: TestOutcome[],
  failing: TestOutcome[],
): TestOutcome[] {
  const fresh = reproduced.filter((test) => !includesTest(redOnBase, test));
  const mended = reproduced.filter((test) => !includesTest(failing, test));
  return [fresh, mended].find((some) => some.length > 0) ?? reproduced;
}

function includesTest(tests: TestOutcome[], { name }: TestOutcome): boolean {
  return tests.some((test) => test.name === name);
}
