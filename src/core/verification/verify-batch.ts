import type { CheckBatchCall } from "../../domain/merging/queue-checks";
import { listFailedTests, wasKilled } from "../../domain/verification/command-run";
import type { BatchVerifier } from "../../ports/verifier";
import { failsOutsideTests, selectVerifyCommands } from "./assess";
import { compareWithRetries, type ComparisonContext, type RunComparison } from "./compare-runs";
import { describeCheckFailure } from "./describe-failure";
import { findRequestedTests } from "./requested-tests";
import { runOnResultAndBase, type RunPair } from "./run-pair";
import { readTestSources } from "./test-sources";

const MAX_LISTED_TESTS = 15;

type BatchContext = ComparisonContext & Pick<CheckBatchCall, "tickets" | "retriesFailures">;

/** Judges a batch against the branch's tip by the rules for one result, and stops at the first command that fails. */
export const verifyBatch: BatchVerifier = async (call, trees, runner) => {
  const { commit, head, consent } = call;
  const sources = await readTestSources(trees, head, commit);
  const subject = { tree: commit, baseTree: head, base: { commit: head, head }, request: "", reproduced: [] };
  const context: BatchContext = { ...call, ...subject, sources, trees, runner };
  const waived = consent.approvals.flatMap(({ kind, subject }) => (kind === "without" ? subject : []));
  const { commands } = await selectVerifyCommands(context);

  const comparisons: RunComparison[] = [];
  for (const command of commands) {
    const pair = await runOnResultAndBase(context, command);
    const { fault } = pair;
    if (fault && !waived.includes(fault.subject)) return { kind: "asked", permission: { kind: "setUp", fault } };
    if (pair.base && wasKilled(pair.base))
      return {
        kind: "stalled",
        reason: `The merge queue has nothing to compare with, because \`${command}\` was killed on the branch itself. Check the \`superagent.machine\` limits, then take the tickets out and queue them again.`,
      };
    const comparison = await compare(pair, context);
    const failure = describeFailure(comparison, context);
    if (failure) return { kind: "judged", failure };
    if (failsOutsideTests(comparison))
      return {
        kind: "stalled",
        reason: `The merge queue waits for a fix of \`${command}\`, which fails on the branch itself.`,
      };
    comparisons.push(comparison);
  }
  const failure = describeLostProof(comparisons, context) ?? (await runOwnChecks(commands, comparisons, context));
  return { kind: "judged", failure };
};

async function compare(pair: RunPair, context: BatchContext): Promise<RunComparison> {
  const { tickets, retriesFailures, tree, runner } = context;
  const redOnBase = listFailedTests(pair.base ?? {});
  const requested = tickets.flatMap(({ request }) => findRequestedTests(request, redOnBase)).map(({ name }) => name);
  const required = [...requested, ...tickets.flatMap(({ provenBy }) => provenBy)];
  const rules = { ...context, required, skipsRetry: !retriesFailures };
  const first = await compareWithRetries(pair, rules);
  if (!retriesFailures || first.broken.length > 0 || !describeFailure(first, context)) return first;
  // The rules repeat a run only for a failing test, but no other kind of failure may blame a ticket by chance either.
  return compareWithRetries({ ...pair, result: await runner.run(tree, pair.result.command, "verify", "retry") }, rules);
}

/** A test may stop running only if the person saw that in one of the results. */
function describeFailure(comparison: RunComparison, { tickets }: BatchContext): string | undefined {
  const wasSeen = (name: string): boolean =>
    tickets.some(({ missingTests: seen }) => seen && (seen.names.includes(name) || seen.count > seen.names.length));
  const missing = comparison.missing.map(({ name }) => name).filter((name) => !wasSeen(name));
  return describeCheckFailure("verify", comparison) ?? describeMissingTests(missing);
}

/** A ticket's new tests are not on the base, so the comparison with the base cannot show that they no longer run. */
function describeLostProof(comparisons: RunComparison[], { tickets }: BatchContext): string | undefined {
  const outcomes = comparisons.flatMap(({ result }) => result.outcomes ?? []);
  const ran = new Set(outcomes.filter(({ status }) => status !== "skipped").map(({ name }) => name));
  const expected = tickets.flatMap(({ provenBy, isBuiltOn }) => (isBuiltOn ? [] : provenBy));
  return describeMissingTests(expected.filter((name) => !ran.has(name)));
}

function describeMissingTests(names: string[]): string | undefined {
  const lines = names.slice(0, MAX_LISTED_TESTS).map((name) => `- ${name}`);
  return names.length > 0 ? ["These tests no longer run:", ...lines].join("\n") : undefined;
}

async function runOwnChecks(
  verifyCommands: string[],
  comparisons: RunComparison[],
  context: BatchContext,
): Promise<string | undefined> {
  const { tickets, retriesFailures, tree, runner } = context;
  const excused = comparisons.flatMap(({ redBefore, flaky }) => [...redBefore, ...flaky]).map(({ name }) => name);
  const run = async (command: string, attempt?: "retry"): Promise<string | undefined> => {
    const result = await runner.run(tree, command, "check", attempt);
    const broken = listFailedTests(result).filter(({ name }) => !excused.includes(name));
    return describeCheckFailure("check", { result, broken, errors: result.errors });
  };
  for (const { base, commit, own } of tickets.filter(({ own }) => own.length > 0)) {
    const { commands, uncheckedFiles } = await selectVerifyCommands({ ...context, baseTree: base, tree: commit });
    if (commands.length > 0 && uncheckedFiles.length === 0) continue;
    for (const command of own.filter((command) => !verifyCommands.includes(command))) {
      const first = await run(command);
      const failure = first && retriesFailures ? await run(command, "retry") : first;
      if (failure) return failure;
    }
  }
  return undefined;
}
