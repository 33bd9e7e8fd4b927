import * as vscode from "vscode";
import { describeBacktest, describeRun } from "../api/report-words";
import { dollars } from "../domain/amounts";
import { REFERENCE } from "../domain/backtest";
import { backtest, DEFAULT_COMMITS } from "../host/backtest/backtest";
import type { Connection } from "../host/connection";
import { withCheckProgress } from "./check-progress";
import { t } from "./words";

/** Asks whose changes to judge, and opens the report as a document. */
export async function runBacktest(connection: Connection): Promise<void> {
  const { workerModel } = connection.configuration();
  const choices = [
    { model: REFERENCE, label: t("The real changes"), description: t("Costs nothing, and tests only the labels") },
    { model: workerModel, label: workerModel, description: t("Redoes each commit from its message") },
  ];
  const title = t("Backtest on Past Commits");
  const picked = await vscode.window.showQuickPick(choices, { title });
  if (!picked) return;
  const report = await withCheckProgress(
    connection,
    { title, location: vscode.ProgressLocation.Notification },
    (options, show) =>
      backtest({
        ...options,
        commits: DEFAULT_COMMITS,
        models: [picked.model],
        async maySpend(tickets, mostUsd): Promise<boolean> {
          const question = t("This runs up to {0} tickets, whose budgets allow {1} in all.", tickets, dollars(mostUsd));
          if (await vscode.window.showWarningMessage(question, { modal: true }, t("Go On"))) return true;
          throw new vscode.CancellationError();
        },
        onTry: ({ commit, message }, found) => show(`${found}/${DEFAULT_COMMITS} · ${commit.slice(0, 8)} ${message}`),
        onRun: (run) => show(describeRun(run, t)),
      }),
  );
  const content = [...describeBacktest(report, t), report.runs.map((run) => describeRun(run, t)).join("\n")].join(
    "\n\n",
  );
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language: "plaintext", content }));
}
