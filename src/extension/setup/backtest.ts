import * as vscode from "vscode";
import { DEFAULT_BACKTEST_COMMITS, runBacktest } from "../../client/backtest/backtest";
import type { Connection } from "../../client/connection";
import { describeBacktestReport, describeBacktestRun } from "../../client/text/reports";
import { type Configuration, getAgentOptions } from "../../config/configuration";
import { listUsableAgents } from "../../domain/tickets/agent-choice";
import { type Contender, REFERENCE_MODEL, toAgentContender } from "../../domain/verification/backtest";
import { formatDollars } from "../../lib/format";
import { confirmInDialog, openAsDocument } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { withCheckProgress } from "./check-progress";

/** Asks what to test, runs the backtest, and opens its report as a document. */
export async function promptAndRunBacktest(connection: Connection): Promise<void> {
  const title = t("Backtest on Past Commits");
  const contenders = await pickContenders(connection.configuration(), title);
  if (contenders.length === 0) return;
  const commits = DEFAULT_BACKTEST_COMMITS;
  const progress = { title, location: vscode.ProgressLocation.Notification };
  const report = await withCheckProgress(connection, progress, (options, show) =>
    runBacktest({
      ...options,
      commits,
      contenders,
      maySpend: confirmSpend,
      onTry: ({ commit, message }, found) => show(`${found}/${commits} · ${commit.slice(0, 8)} ${message}`),
      onRun: (run) => show(describeBacktestRun(run, t)),
    }),
  );
  const runs = report.runs.map((run) => describeBacktestRun(run, t)).join("\n");
  await openAsDocument([...describeBacktestReport(report, t), runs].join("\n\n"));
}

async function pickContenders(configuration: Configuration, title: string): Promise<Contender[]> {
  const { workerModel } = configuration;
  const agents = listUsableAgents(getAgentOptions(configuration));
  const choices = [
    {
      contender: { model: REFERENCE_MODEL },
      label: t("The real changes"),
      description: t("Checks each commit as it is, to test the labels. Costs nothing."),
    },
    {
      contender: { model: workerModel },
      label: workerModel,
      description: t("The model redoes each commit from its commit message"),
    },
    ...agents.map(({ name, label }) => ({
      contender: toAgentContender(name),
      label,
      description: t("The agent redoes each commit from its commit message"),
    })),
  ];
  const compare = agents.length > 0 ? [{ contender: undefined, label: t("Compare Several…") }] : [];
  const picked = await vscode.window.showQuickPick([...choices, ...compare], { title });
  if (!picked) return [];
  if (picked.contender) return [picked.contender];
  const several = await vscode.window.showQuickPick(choices, { title, canPickMany: true });
  return several?.map(({ contender }) => contender) ?? [];
}

async function confirmSpend(tickets: number, maxUsd: number): Promise<boolean> {
  const cost = formatDollars(maxUsd);
  const question = t("The backtest runs up to {0} tickets, which may cost up to {1} in total.", tickets, cost);
  if (await confirmInDialog(question, t("Go On"))) return true;
  throw new vscode.CancellationError();
}
