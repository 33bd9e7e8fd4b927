import { systemClock } from "../../adapters/clock";
import { projectCommands } from "../../adapters/device/saved-commands";
import {
  type BacktestCase,
  isLabelRight,
  type PastCommit,
  qualify,
  solves,
  withoutFix,
} from "../../core/verification/past-commit";
import { verify } from "../../core/verification/verify";
import { type BacktestReport, type BacktestRun, REFERENCE, scoreModels } from "../../domain/backtest";
import { type Evidence, withoutOutput } from "../../domain/evidence";
import { Refusal } from "../../domain/refusal";
import { describeFault } from "../../domain/set-up-fault";
import { oneLine } from "../../domain/text";
import type { ProjectCommands } from "../../domain/verification";
import { type CheckOptions, type Checks, withChecks } from "../checks";
import { workInClone } from "./clone";

export const DEFAULT_COMMITS = 10;
const MAX_HISTORY = 1000;
/** For each commit that is wanted, so many are run at most. */
const TRIES_EACH = 4;

export interface BacktestOptions extends CheckOptions {
  commits: number;
  models: string[];
  /** Asked once, before any model is called. */
  maySpend: (tickets: number, mostUsd: number) => Promise<boolean>;
  onTry: (commit: PastCommit, found: number) => void;
  onRun: (run: BacktestRun) => void;
}

/** Has each model redo past commits, newest first, and judges the results and their labels by those commits' tests. */
export async function backtest(options: BacktestOptions): Promise<BacktestReport> {
  const { site, configuration, models } = options;
  const commands = await projectCommands(configuration.device, site.store);
  if (Object.keys(commands.verify).length === 0)
    throw new Refusal(
      'There is no verify command to judge by. Run `superagent init`, or "Superagent: Set Up Project", first.',
    );
  await confirmSpending(options);

  return withChecks(options, async (checks) => {
    const runs: BacktestRun[] = [];
    const leftOut = { noTests: 0, passedBefore: 0, failsAfter: 0, cannotRun: 0 };
    const isOverBudget = (): boolean =>
      runs.reduce((sum, run) => sum + run.costUsd, 0) >= configuration.budgets.day.usd;
    let found = 0;
    for (const past of await history(checks)) {
      const tried = found + leftOut.passedBefore + leftOut.failsAfter + leftOut.cannotRun;
      if (found === options.commits || tried >= options.commits * TRIES_EACH || isOverBudget()) break;
      options.signal.throwIfAborted();
      const unfixed = await withoutFix(past, checks.trees);
      if (!unfixed) {
        leftOut.noTests++;
        continue;
      }
      options.onTry(past, found);
      const started = systemClock.now();
      const qualified = await checks.against(past.parent, commands.setUp, (runner) =>
        qualify({ ...past, unfixed }, commands.verify, checks.trees, runner),
      );
      if (typeof qualified === "string") {
        leftOut[qualified]++;
        continue;
      }
      found++;
      for (const model of models) {
        if (isOverBudget()) break;
        const since = model === REFERENCE ? started : systemClock.now();
        const outcome = await (model === REFERENCE
          ? replay(qualified, commands, checks)
          : redo(qualified, { ...options, model, commands }, checks));
        const labelRight = isLabelRight(outcome.evidence, outcome.solved, qualified);
        const seconds = Math.round((systemClock.now() - since) / 1000);
        const run = {
          commit: past.commit,
          subject: oneLine(past.message.split("\n", 1)[0] ?? "", 200),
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
  const tickets = commits * models.filter((model) => model !== REFERENCE).length;
  if (tickets === 0) return;
  const { model, budgets } = configuration;
  const problem = model.problem();
  if (problem) throw new Refusal(`${problem} A backtest with the real changes (--reference) needs no model.`);
  const mostUsd = Math.min(tickets * budgets.ticket.usd, budgets.day.usd + budgets.ticket.usd);
  if (!(await maySpend(tickets, mostUsd))) throw new Refusal("Nothing was spent.");
}

async function history({ objects, head }: Checks): Promise<PastCommit[]> {
  const format = ["--no-merges", "--min-parents=1", "--no-show-signature", "-z", "--format=%H %P %B"];
  const log = await objects.git(["log", `--max-count=${MAX_HISTORY}`, ...format, head]);
  return log.split("\0").flatMap((entry) => {
    const [, commit, parent, message] = /^(\w+) (\w+) ([^]*\S)/.exec(entry) ?? [];
    return commit && parent && message ? { commit, parent, message } : [];
  });
}

type Outcome = Pick<BacktestRun, "evidence" | "reason" | "solved" | "withoutFix" | "costUsd">;

/** Labels the real change, and its tests without its fix. */
function replay(
  { commit, parent, message, unfixed }: BacktestCase,
  commands: ProjectCommands,
  checks: Checks,
): Promise<Outcome> {
  return checks.against(parent, commands.setUp, async (runner) => {
    const label = async (tree: string): Promise<{ evidence: Evidence | null; reason?: string }> => {
      const request = {
        commit: tree,
        base: { commit: parent, head: parent },
        verify: commands.verify,
        request: message,
      };
      const verdict = await verify(request, checks.trees, runner);
      return "fault" in verdict
        ? { evidence: null, reason: describeFault(verdict.fault) }
        : { evidence: withoutOutput(verdict.evidence) };
    };
    return { ...(await label(commit)), withoutFix: (await label(unfixed)).evidence?.label, solved: true, costUsd: 0 };
  });
}

async function redo(
  past: BacktestCase,
  options: CheckOptions & { model: string; commands: ProjectCommands },
  checks: Checks,
): Promise<Outcome> {
  const { evidence, reason, costUsd } = await workInClone(past, options, checks);
  const solved =
    evidence !== null &&
    (await checks.against(past.parent, options.commands.setUp, (runner) =>
      solves(evidence.commit, past, checks.trees, runner),
    ));
  return { evidence, reason, solved, costUsd };
}
