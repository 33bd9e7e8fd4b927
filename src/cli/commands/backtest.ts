import { DEFAULT_BACKTEST_COMMITS, runBacktest } from "../../client/backtest/backtest";
import { EXIT_CODES, printToStderr, unlessInterrupted } from "../../client/command-line/terminal";
import { describeBacktestReport, describeBacktestRun } from "../../client/text/reports";
import { formatInEnglish } from "../../client/text/translate";
import { OWN_WORKER } from "../../domain/tickets/agent-choice";
import { REFERENCE_MODEL, toAgentContender } from "../../domain/verification/backtest";
import { UserError } from "../../lib/errors";
import { formatDollars } from "../../lib/format";
import { formatCount, toOneLine } from "../../lib/text";
import type { CliHandler } from "../command";
import { loadCheckOptions } from "../connect";
import { askYesOrNo, isInteractive } from "../input";
import { printOutput } from "../output";

type BacktestFlags = { commits?: string; model?: string; agent?: string[]; reference?: boolean; yes?: boolean };

export const handleBacktest: CliHandler<BacktestFlags> = async (flags) => {
  const commits = Number(flags.commits ?? DEFAULT_BACKTEST_COMMITS);
  if (!Number.isInteger(commits) || commits < 1) throw new UserError("--commits must be a whole number of 1 or more.");
  const checkOptions = await loadCheckOptions(flags);
  const names = [...(flags.reference ? [REFERENCE_MODEL] : []), ...(flags.model?.split(",") ?? [])];
  const models = [...new Set(names.map((name) => name.trim()).filter(Boolean))];
  const { workerModel, defaultAgent } = checkOptions.configuration;
  const named = [...models.map((model) => ({ model })), ...[...new Set(flags.agent)].map(toAgentContender)];
  const usual = defaultAgent === OWN_WORKER ? { model: workerModel } : toAgentContender(defaultAgent);
  const backtest = runBacktest({
    ...checkOptions,
    commits,
    contenders: named.length > 0 ? named : [usual],
    async maySpend(tickets, maxUsd): Promise<boolean> {
      if (flags.yes) return true;
      const cost = `This runs up to ${formatCount(tickets, "ticket")}, whose budgets allow ${formatDollars(maxUsd)} in all.`;
      if (isInteractive()) return askYesOrNo(`${cost} Continue?`);
      throw new UserError(`${cost} Add --yes to spend that, or --reference to test only the labels, for free.`);
    },
    onTry({ commit, message }, usableCommits): void {
      const subject = toOneLine(message.split("\n", 1)[0] ?? "", 60);
      printToStderr(`[${usableCommits}/${commits}] Trying ${commit.slice(0, 8)} ${subject}`, "dim");
    },
    onRun: (run) => printToStderr(describeBacktestRun(run, formatInEnglish)),
  });
  const report = await unlessInterrupted(backtest, checkOptions.signal);
  if (!report) return EXIT_CODES.interrupted;
  printOutput(flags, { json: report, text: describeBacktestReport(report, formatInEnglish).join("\n\n") });
  return EXIT_CODES.success;
};
