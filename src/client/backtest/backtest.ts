import { systemClock } from "../../adapters/clock";
import { readProjectCommands } from "../../adapters/project/saved-commands";
import {
  type BacktestCase,
  buildTreeWithoutFix,
  isLabelRight,
  type PastCommit,
  qualifyBacktestCase,
  solvesBacktestCase,
} from "../../core/verification/backtest-cases";
import { verifyCommit } from "../../core/verification/verify";
import {
  type BacktestReport,
  type BacktestRun,
  REFERENCE_MODEL,
  scoreModels,
} from "../../domain/verification/backtest";
import { type Evidence, withoutCheckOutput } from "../../domain/verification/evidence";
import type { ProjectCommands } from "../../domain/verification/request";
import { describeSetUpFault } from "../../domain/verification/set-up-fault";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import { type LocalCheckOptions, type LocalChecks, withLocalChecks } from "../local-checks";
import { runWorkerInClone } from "./clone";

export const DEFAULT_BACKTEST_COMMITS = 10;
const MAX_HISTORY_COMMITS = 1000;
/** For each commit that is wanted, so many are run at most. */
const MAX_TRIES_PER_COMMIT = 4;

export interface BacktestOptions extends LocalCheckOptions {
  commits: number;
  models: string[];
  /** Asked once, before any model is called. */
  maySpend: (tickets: number, mostUsd: number) => Promise<boolean>;
  onTry: (commit: PastCommit, found: number) => void;
  onRun: (run: BacktestRun) => void;
}

/** Has each model redo past commits, newest first, and judges the results and their labels by those commits' tests. */
export async function runBacktest(options: BacktestOptions): Promise<BacktestReport> {
  const { paths: site, configuration, models } = options;
  const commands = await readProjectCommands(configuration.device, site.store);
  if (Object.keys(commands.verify).length === 0)
    throw new UserError(
      'There is no verify command to judge by. Run `superagent init`, or "Superagent: Set Up Project", first.',
    );
  await confirmSpending(options);

  return withLocalChecks(options, async (checks) => {
    const runs: BacktestRun[] = [];
    const leftOut = { noTests: 0, passedBefore: 0, failsAfter: 0, cannotRun: 0 };
    const isOverBudget = (): boolean =>
      runs.reduce((sum, run) => sum + run.costUsd, 0) >= configuration.budgets.day.usd;
    let found = 0;
    for (const past of await listPastCommits(checks)) {
      const tried = found + leftOut.passedBefore + leftOut.failsAfter + leftOut.cannotRun;
      if (found === options.commits || tried >= options.commits * MAX_TRIES_PER_COMMIT || isOverBudget()) break;
      options.signal.throwIfAborted();
      const unfixed = await buildTreeWithoutFix(past, checks.trees);
      if (!unfixed) {
        leftOut.noTests++;
        continue;
      }
      options.onTry(past, found);
      const started = systemClock.now();
      const qualified = await checks.withRunner(past.parent, commands.setUp, (runner) =>
        qualifyBacktestCase({ ...past, treeWithoutFix: unfixed }, commands.verify, checks.trees, runner),
      );
      if (typeof qualified === "string") {
        leftOut[qualified]++;
        continue;
      }
      found++;
      for (const model of models) {
        if (isOverBudget()) break;
        const since = model === REFERENCE_MODEL ? started : systemClock.now();
        const outcome = await (model === REFERENCE_MODEL
          ? labelRealChange(qualified, commands, checks)
          : redoWithModel(qualified, { ...options, model, commands }, checks));
        const labelRight = isLabelRight(outcome.evidence, outcome.solved, qualified);
        const seconds = Math.round((systemClock.now() - since) / 1000);
        const run = {
          commit: past.commit,
          subject: toOneLine(past.message.split("\n", 1)[0] ?? "", 200),
          model,
          ...outcome,
          labelRight,
          seconds,
        };
        runs.push(run);
        options.onRun(run);
      }
    }
    return { models: scoreModels(runs), runs, leftOut, overBudget: isOverBudget() };
  });
}

async function confirmSpending({ models, commits, configuration, maySpend }: BacktestOptions): Promise<void> {
  const tickets = commits * models.filter((model) => model !== REFERENCE_MODEL).length;
  if (tickets === 0) return;
  const { model, budgets } = configuration;
  const problem = model.findSetupProblem();
  if (problem) throw new UserError(`${problem} A backtest with the real changes (--reference) needs no model.`);
  const mostUsd = Math.min(tickets * budgets.ticket.usd, budgets.day.usd + budgets.ticket.usd);
  if (!(await maySpend(tickets, mostUsd))) throw new UserError("Nothing was spent.");
}

async function listPastCommits({ objects, head }: LocalChecks): Promise<PastCommit[]> {
  const format = ["--no-merges", "--min-parents=1", "--no-show-signature", "-z", "--format=%H %P %B"];
  const log = await objects.runGit(["log", `--max-count=${MAX_HISTORY_COMMITS}`, ...format, head]);
  return log.split("\0").flatMap((entry) => {
    const [, commit, parent, message] = /^(\w+) (\w+) ([^]*\S)/.exec(entry) ?? [];
    return commit && parent && message ? { commit, parent, message } : [];
  });
}

type BacktestOutcome = Pick<BacktestRun, "evidence" | "reason" | "solved" | "withoutFix" | "costUsd">;

/** Labels the real change, and its tests without its fix. */
function labelRealChange(
  { commit, parent, message, treeWithoutFix: unfixed }: BacktestCase,
  commands: ProjectCommands,
  checks: LocalChecks,
): Promise<BacktestOutcome> {
  return checks.withRunner(parent, commands.setUp, async (runner) => {
    const label = async (tree: string): Promise<{ evidence: Evidence | null; reason?: string }> => {
      const request = {
        commit: tree,
        base: { commit: parent, head: parent },
        verify: commands.verify,
        request: message,
      };
      const verdict = await verifyCommit(request, checks.trees, runner);
      return "fault" in verdict
        ? { evidence: null, reason: describeSetUpFault(verdict.fault) }
        : { evidence: withoutCheckOutput(verdict.evidence) };
    };
    return { ...(await label(commit)), withoutFix: (await label(unfixed)).evidence?.label, solved: true, costUsd: 0 };
  });
}

async function redoWithModel(
  past: BacktestCase,
  options: LocalCheckOptions & { model: string; commands: ProjectCommands },
  checks: LocalChecks,
): Promise<BacktestOutcome> {
  const { evidence, reason, costUsd } = await runWorkerInClone(past, options, checks);
  const solved =
    evidence !== null &&
    (await checks.withRunner(past.parent, options.commands.setUp, (runner) =>
      solvesBacktestCase(evidence.commit, past, checks.trees, runner),
    ));
  return { evidence, reason, solved, costUsd };
}
