import { asCheck, type CommandRun, failedTests, hasFailed, type TestOutcome } from "../../domain/command-run";
import { type CheckRun, type Evidence, namesOf } from "../../domain/evidence";
import { isDocument } from "../../domain/paths";
import {
  ALL_PATHS,
  type CheckRunner,
  type Trees,
  type Verdict,
  type VerificationRequest,
} from "../../domain/verification";
import { compare, type Comparison } from "./compare";
import { runOwnChecks } from "./own-checks";
import { describeFailure } from "./problems";
import { proveByTests } from "./proof";
import { runBothSides, type Sides } from "./sides";
import { readTestSources } from "./test-sources";

/** The files `tree`, to be judged against the base `on`. */
export interface Candidate extends VerificationRequest {
  tree: string;
  on: string;
}

export async function assess(candidate: Candidate, trees: Trees, runner: CheckRunner): Promise<Verdict> {
  const { commit, tree, on, request, reproduction, waived = [] } = candidate;
  const { commands, uncheckedFiles } = await commandsFor(candidate, trees);
  const sources = await readTestSources(trees, on, tree);

  const all: Sides[] = [];
  for (const command of commands) {
    const sides = await runBothSides({ command, tree, on }, trees, runner);
    if (sides.fault && !waived.includes(sides.fault.subject)) return { fault: sides.fault };
    all.push(sides);
  }
  const reproduced = reproduction && (await runner.run(reproduction.tree, reproduction.command, "before"));

  const comparisons: Comparison[] = [];
  for (const sides of all.filter(couldRun)) {
    const context = { sources, request, reproduced: failedTests(reproduced ?? {}) };
    const { command } = sides.result;
    const retry = (side: "base" | "result"): Promise<CommandRun> =>
      side === "base" ? runner.run(on, command, "base", "retry") : runner.run(tree, command, "verify", "retry");
    comparisons.push(await compare(sides, context, retry));
  }
  const tests = (pick: (one: Comparison) => TestOutcome[]): string[] =>
    comparisons.flatMap(pick).map(({ name }) => name);
  const redBefore = tests((one) => one.redBefore);
  const flaky = tests((one) => one.flaky);
  const own = await runOwnChecks(
    { ...candidate, commands, reproduced, excused: [...redBefore, ...flaky] },
    trees,
    runner,
  );
  const problems = [...comparisons.flatMap((one) => describeFailure("verify", one) ?? []), ...own.problems];

  const missingTests = tests((one) => one.missing);
  const passed = comparisons.filter(({ result }) => ranSomething(result));
  const hasGaps =
    missingTests.length + uncheckedFiles.length > 0 || passed.some(({ result }) => result.errors.length > 0);
  const label = labelOf({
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
      checks: [...listChecks(all), ...own.checks, ...(before ? [asCheck("before", before)] : [])],
      broken: namesOf(tests((one) => one.broken)),
      redBefore: namesOf(redBefore),
      flaky: namesOf(flaky),
      changedTests: namesOf(comparisons.flatMap(({ changed }) => changed)),
      missingTests: namesOf(missingTests),
      provenBy: namesOf(proof?.tests ?? []),
      uncheckedFiles: namesOf(uncheckedFiles),
    },
  };
}

/** The verify commands whose paths have changed, and the changed code that none of them is for. */
export async function commandsFor(
  { verify, on, tree }: Pick<Candidate, "verify" | "on" | "tree">,
  trees: Trees,
): Promise<{ commands: string[]; uncheckedFiles: string[] }> {
  const commands = new Set<string>();
  const unmatched = new Set((await trees.changes(on, tree)).map(({ path }) => path));
  for (const [glob, command] of Object.entries(verify)) {
    const files = await trees.changes(on, tree, glob === ALL_PATHS ? undefined : glob);
    if (files.length > 0) commands.add(command);
    for (const { path } of files) unmatched.delete(path);
  }
  const uncheckedFiles = Object.keys(verify).length > 0 ? [...unmatched].filter((path) => !isDocument(path)) : [];
  return { commands: [...commands], uncheckedFiles };
}

/** A command that was denied, or that cannot start, neither passes nor fails. Without a service, the other tests still run. */
function couldRun({ result, fault }: Sides): boolean {
  return result.exitCode !== null && (!fault || fault.cause === "service");
}

/** Tests that cannot start for want of a service, which a person has chosen to do without, leave a gap and no failure. */
function failsOutsideTests({ result, fault }: Sides): boolean {
  return result.errors.length > 0 && !(fault && result.outcomes && ranSomething(result));
}

function ranSomething({ outcomes }: CommandRun): boolean {
  return !outcomes || outcomes.some(({ status }) => status === "passed");
}

/** The first that holds. */
function labelOf(holds: Record<"failing" | "verified" | "checked", boolean>): Evidence["label"] {
  return (["failing", "verified", "checked"] as const).find((label) => holds[label]) ?? "unchecked";
}

/** The run on the base is listed if something was compared with it. */
function listChecks(all: Sides[]): CheckRun[] {
  const setUp = all[0]?.result.setUp;
  return [
    ...(setUp ? [asCheck("setUp", setUp)] : []),
    ...all.flatMap(({ result, base }) => [
      asCheck("verify", result),
      ...(base && (base.outcomes ?? hasFailed(result)) ? [asCheck("base", base)] : []),
    ]),
  ];
}
