import * as vscode from "vscode";
import { DEFAULT_BACKTEST_COMMITS, runBacktest } from "../../client/backtest/backtest";
import type { Connection } from "../../client/connection";
import { describeBacktestReport, describeBacktestRun } from "../../client/text/reports";
import { REFERENCE_MODEL } from "../../domain/verification/backtest";
import { formatDollars } from "../../lib/format";
import { confirmInDialog, openAsDocument } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { withCheckProgress } from "./check-progress";

/** Asks whether to test the real changes or a model's, runs the backtest, and opens its report as a document. */
export async function promptAndRunBacktest(connection: Connection): Promise<void> {
  const { workerModel } = connection.configuration();
  const realChanges = t("Checks each commit as it is, to test the labels. Costs nothing.");
  const choices = [
    { model: REFERENCE_MODEL, label: t("The real changes"), description: realChanges },
    { model: workerModel, label: workerModel, description: t("The model redoes each commit from its commit message") },
  ];
  const title = t("Backtest on Past Commits");
  const picked = await vscode.window.showQuickPick(choices, { title });
  if (!picked) return;
  const commits = DEFAULT_BACKTEST_COMMITS;
  const progress = { title, location: vscode.ProgressLocation.Notification };
  const report = await withCheckProgress(connection, progress, (options, show) =>
    runBacktest({
      ...options,
      commits,
      models: [picked.model],
      maySpend: confirmSpend,
      onTry: ({ commit, message }, found) => show(`${found}/${commits} · ${commit.slice(0, 8)} ${message}`),
      onRun: (run) => show(describeBacktestRun(run, t)),
    }),
  );
  const runs = report.runs.map((run) => describeBacktestRun(run, t)).join("\n");
  await openAsDocument([...describeBacktestReport(report, t), runs].join("\n\n"));
}

async function confirmSpend(tickets: number, maxUsd: number): Promise<boolean> {
  const cost = formatDollars(maxUsd);
  const question = t("The backtest runs up to {0} tickets, which may cost up to {1} in total.", tickets, cost);
  if (await confirmInDialog(question, t("Go On"))) return true;
  throw new vscode.CancellationError();
}
