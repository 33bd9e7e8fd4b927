import * as vscode from "vscode";
import { DEFAULT_BACKTEST_COMMITS, runBacktest } from "../../client/backtest/backtest";
import type { Connection } from "../../client/connection";
import { describeBacktestReport, describeBacktestRun } from "../../client/text/reports";
import { REFERENCE_MODEL } from "../../domain/verification/backtest";
import { formatDollars } from "../../lib/format";
import { t } from "../ui/l10n";
import { withCheckProgress } from "./check-progress";

/** Asks whose changes to judge, and opens the report as a document. */
export async function promptAndRunBacktest(connection: Connection): Promise<void> {
  const { workerModel } = connection.configuration();
  const choices = [
    {
      model: REFERENCE_MODEL,
      label: t("The real changes"),
      description: t("Checks each commit as it is, to test the labels. Costs nothing."),
    },
    { model: workerModel, label: workerModel, description: t("The model redoes each commit from its commit message") },
  ];
  const title = t("Backtest on Past Commits");
  const picked = await vscode.window.showQuickPick(choices, { title });
  if (!picked) return;
  const report = await withCheckProgress(
    connection,
    { title, location: vscode.ProgressLocation.Notification },
    (options, show) =>
      runBacktest({
        ...options,
        commits: DEFAULT_BACKTEST_COMMITS,
        models: [picked.model],
        async maySpend(tickets, mostUsd): Promise<boolean> {
          const question = t(
            "The backtest runs up to {0} tickets, which may cost up to {1} in total.",
            tickets,
            formatDollars(mostUsd),
          );
          if (await vscode.window.showWarningMessage(question, { modal: true }, t("Go On"))) return true;
          throw new vscode.CancellationError();
        },
        onTry: ({ commit, message }, found) =>
          show(`${found}/${DEFAULT_BACKTEST_COMMITS} · ${commit.slice(0, 8)} ${message}`),
        onRun: (run) => show(describeBacktestRun(run, t)),
      }),
  );
  const content = [
    ...describeBacktestReport(report, t),
    report.runs.map((run) => describeBacktestRun(run, t)).join("\n"),
  ].join("\n\n");
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language: "plaintext", content }));
}
