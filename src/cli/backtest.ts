import { describeBacktest, describeRun } from "../api/report-words";
import { english } from "../api/translate";
import { dollars } from "../domain/amounts";
import { REFERENCE } from "../domain/backtest";
import { Refusal } from "../domain/refusal";
import { count, oneLine } from "../domain/text";
import { backtest as run, DEFAULT_COMMITS } from "../host/backtest/backtest";
import { type CommonOptions, EXIT, print, printJson, remark, unlessInterrupted } from "../host/terminal";
import { canAsk, checkOptions, confirm } from "./confirm";

export interface BacktestOptions extends CommonOptions {
  commits?: string;
  model?: string;
  reference?: boolean;
  yes?: boolean;
}

export async function backtest(options: BacktestOptions): Promise<number> {
  const commits = Number(options.commits ?? DEFAULT_COMMITS);
  if (!Number.isInteger(commits) || commits < 1) throw new Refusal("--commits must be a whole number of 1 or more.");
  const checks = await checkOptions(options);
  const named = [...(options.reference ? [REFERENCE] : []), ...(options.model?.split(",") ?? [])];
  const models = [...new Set(named.map((name) => name.trim()).filter(Boolean))];
  const running = run({
    ...checks,
    commits,
    models: models.length > 0 ? models : [checks.configuration.workerModel],
    async maySpend(tickets, mostUsd): Promise<boolean> {
      const cost = `This runs up to ${count(tickets, "ticket")}, whose budgets allow ${dollars(mostUsd)} in all.`;
      if (options.yes ?? canAsk()) return options.yes ?? confirm(`${cost} Go on?`);
      throw new Refusal(`${cost} Add --yes to spend that, or --reference to test only the labels, for free.`);
    },
    onTry: ({ commit, message }, found) =>
      remark(
        `[${found}/${commits}] Trying ${commit.slice(0, 8)} ${oneLine(message.split("\n", 1)[0] ?? "", 60)}`,
        "dim",
      ),
    onRun: (one) => remark(describeRun(one, english)),
  });
  const report = await unlessInterrupted(running, checks.signal);
  if (!report) return EXIT.interrupted;
  if (options.json) printJson(report);
  else print(describeBacktest(report, english).join("\n\n"));
  return EXIT.success;
}
