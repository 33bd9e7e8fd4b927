import { DEFAULT_BACKTEST_COMMITS, runBacktest as run } from "../../client/backtest/backtest";
import {
  EXIT_CODES,
  type GlobalOptions,
  print,
  printJson,
  printToStderr,
  unlessInterrupted,
} from "../../client/command-line/terminal";
import { describeBacktestReport, describeBacktestRun } from "../../client/text/reports";
import { formatInEnglish } from "../../client/text/translate";
import { REFERENCE_MODEL } from "../../domain/verification/backtest";
import { UserError } from "../../lib/errors";
import { formatDollars } from "../../lib/format";
import { formatCount, toOneLine } from "../../lib/text";
import { askYesOrNo, isInteractive, loadCheckOptions } from "../confirm";

export interface BacktestFlags extends GlobalOptions {
  commits?: string;
  model?: string;
  reference?: boolean;
  yes?: boolean;
}

export async function handleBacktest(options: BacktestFlags): Promise<number> {
  const commits = Number(options.commits ?? DEFAULT_BACKTEST_COMMITS);
  if (!Number.isInteger(commits) || commits < 1) throw new UserError("--commits must be a whole number of 1 or more.");
  const checks = await loadCheckOptions(options);
  const named = [...(options.reference ? [REFERENCE_MODEL] : []), ...(options.model?.split(",") ?? [])];
  const models = [...new Set(named.map((name) => name.trim()).filter(Boolean))];
  const running = run({
    ...checks,
    commits,
    models: models.length > 0 ? models : [checks.configuration.workerModel],
    async maySpend(tickets, mostUsd): Promise<boolean> {
      const cost = `This runs up to ${formatCount(tickets, "ticket")}, whose budgets allow ${formatDollars(mostUsd)} in all.`;
      if (options.yes ?? isInteractive()) return options.yes ?? askYesOrNo(`${cost} Go on?`);
      throw new UserError(`${cost} Add --yes to spend that, or --reference to test only the labels, for free.`);
    },
    onTry: ({ commit, message }, found) =>
      printToStderr(
        `[${found}/${commits}] Trying ${commit.slice(0, 8)} ${toOneLine(message.split("\n", 1)[0] ?? "", 60)}`,
        "dim",
      ),
    onRun: (one) => printToStderr(describeBacktestRun(one, formatInEnglish)),
  });
  const report = await unlessInterrupted(running, checks.signal);
  if (!report) return EXIT_CODES.interrupted;
  if (options.json) printJson(report);
  else print(describeBacktestReport(report, formatInEnglish).join("\n\n"));
  return EXIT_CODES.success;
}
