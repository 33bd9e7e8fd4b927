import { systemClock } from "../../adapters/clock";
import { hasVerifyCommand, readProjectCommands } from "../../adapters/project/saved-commands";
import { getAgentOptions } from "../../config/configuration";
import {
  type BacktestCase,
  buildTreeWithoutFix,
  isLabelRight,
  type PastCommit,
  qualifyCase,
  solvesCase,
} from "../../core/verification/backtest-cases";
import { verifyCommit } from "../../core/verification/verify";
import { requireAgent } from "../../domain/tickets/agent-choice";
import {
  type BacktestReport,
  type BacktestRun,
  type Contender,
  isReference,
  scoreModels,
} from "../../domain/verification/backtest";
import { withoutCheckOutput } from "../../domain/verification/evidence";
import { describeSetUpFault } from "../../domain/verification/set-up-fault";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import { type LocalCheckOptions, type LocalChecks, withLocalChecks } from "../local-checks";
import { type BacktestContext, runWorkerInClone } from "./clone";

export const DEFAULT_BACKTEST_COMMITS = 10;
const MAX_HISTORY_COMMITS = 1000;
/** The search gives up after running the tests of this many commits for each commit that is wanted. */
const MAX_TRIES_PER_COMMIT = 4;

interface BacktestOptions extends LocalCheckOptions {
  commits: number;
  contenders: Contender[];
  /** Asked once, before any model is called. */
  maySpend: (tickets: number, maxUsd: number) => Promise<boolean>;
  onTry: (commit: PastCommit, found: number) => void;
  onRun: (run: BacktestRun) => void;
}

type BacktestOutcome = Pick<BacktestRun, "evidence" | "reason" | "solved" | "withoutFix" | "costUsd" | "estimatedUsd">;

/** Has each contender redo past commits, newest first, and judges the results and their labels by those commits' tests. */
export async function runBacktest(options: BacktestOptions): Promise<BacktestReport> {
  const commands = await readProjectCommands(options.configuration.device, options.paths.store);
  if (!hasVerifyCommand(commands))
    throw new UserError(
      'There is no verify command to judge by. Run `superagent init`, or "Superagent: Set Up Project", first.',
    );
  const agentOptions = getAgentOptions(options.configuration);
  for (const { agent } of options.contenders) if (agent !== undefined) requireAgent(agentOptions, agent);
  await confirmSpending(options);
  return withLocalChecks(options, (checks) => redoCommits({ ...options, ...checks, commands }));
}

async function redoCommits(context: BacktestOptions & BacktestContext): Promise<BacktestReport> {
  const { commits, contenders, configuration, commands, trees, withRunner, signal } = context;
  const runs: BacktestRun[] = [];
  const leftOut = { noTests: 0, passedBefore: 0, failsAfter: 0, cannotRun: 0 };
  const isOverBudget = (): boolean => runs.reduce((sum, run) => sum + run.costUsd, 0) >= configuration.budgets.day.usd;
  let found = 0;
  for (const past of await listPastCommits(context)) {
    const tried = found + leftOut.passedBefore + leftOut.failsAfter + leftOut.cannotRun;
    if (found === commits || tried >= commits * MAX_TRIES_PER_COMMIT || isOverBudget()) break;
    signal.throwIfAborted();
    const treeWithoutFix = await buildTreeWithoutFix(past, trees);
    if (!treeWithoutFix) {
      leftOut.noTests++;
      continue;
    }
    context.onTry(past, found);
    const triedAt = systemClock.now();
    const qualified = await withRunner(past.parent, commands.setUp, (runner) =>
      qualifyCase({ ...past, treeWithoutFix }, commands.verify, { trees, runner }),
    );
    if (typeof qualified === "string") {
      leftOut[qualified]++;
      continue;
    }
    found++;
    const subject = toOneLine(past.message.split("\n", 1)[0] ?? "", 200);
    for (const contender of contenders) {
      if (isOverBudget()) break;
      const isReal = isReference(contender);
      const startedAt = isReal ? triedAt : systemClock.now();
      const outcome = await (isReal ? labelRealChange(context, qualified) : redoCommit(context, qualified, contender));
      const labelRight = isLabelRight(outcome.evidence, outcome.solved, qualified);
      const seconds = Math.round((systemClock.now() - startedAt) / 1000);
      const run = { commit: past.commit, subject, ...contender, ...outcome, labelRight, seconds };
      runs.push(run);
      context.onRun(run);
    }
  }
  return { models: scoreModels(contenders, runs), runs, leftOut, overBudget: isOverBudget() };
}

async function confirmSpending({ contenders, commits, configuration, maySpend }: BacktestOptions): Promise<void> {
  const tickets = commits * contenders.filter((contender) => !isReference(contender)).length;
  if (tickets === 0) return;
  const { model, budgets } = configuration;
  const problem = model.findSetupProblem();
  if (problem) throw new UserError(`${problem} A backtest with the real changes (--reference) needs no model.`);
  const maxUsd = Math.min(tickets * budgets.ticket.usd, budgets.day.usd + budgets.ticket.usd);
  if (!(await maySpend(tickets, maxUsd))) throw new UserError("Nothing was spent.");
}

async function listPastCommits({ objects, head }: LocalChecks): Promise<PastCommit[]> {
  const format = ["--no-merges", "--min-parents=1", "--no-show-signature", "-z", "--format=%H %P %B"];
  const log = await objects.runGit(["log", `--max-count=${MAX_HISTORY_COMMITS}`, ...format, head]);
  return log.split("\0").flatMap((entry) => {
    const [, commit, parent, message] = /^(\w+) (\w+) ([^]*\S)/.exec(entry) ?? [];
    return commit && parent && message ? { commit, parent, message } : [];
  });
}

/** Labels the real change, and then its tests without its fix. */
function labelRealChange(context: BacktestContext, past: BacktestCase): Promise<BacktestOutcome> {
  const { commands, trees, withRunner } = context;
  const request = { base: { commit: past.parent, head: past.parent }, verify: commands.verify, request: past.message };
  return withRunner(past.parent, commands.setUp, async (runner) => {
    const label = async (commit: string): Promise<Pick<BacktestRun, "evidence" | "reason">> => {
      const outcome = await verifyCommit({ ...request, commit }, trees, runner);
      if ("fault" in outcome) return { evidence: null, reason: describeSetUpFault(outcome.fault) };
      return { evidence: withoutCheckOutput(outcome.evidence) };
    };
    const withFix = await label(past.commit);
    return { ...withFix, withoutFix: (await label(past.treeWithoutFix)).evidence?.label, solved: true, costUsd: 0 };
  });
}

async function redoCommit(
  context: BacktestContext,
  past: BacktestCase,
  contender: Contender,
): Promise<BacktestOutcome> {
  const { commands, trees, withRunner } = context;
  const { evidence, reason, ...cost } = await runWorkerInClone(context, past, contender);
  const solves = (commit: string): Promise<boolean> =>
    withRunner(past.parent, commands.setUp, (runner) => solvesCase(commit, past, { trees, runner }));
  return { evidence, reason, solved: evidence !== null && (await solves(evidence.commit)), ...cost };
}
