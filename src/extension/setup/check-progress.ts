import * as vscode from "vscode";
import type { Connection } from "../../client/connection";
import type { LocalCheckOptions } from "../../client/local-checks";
import { confirmInDialog } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";

/** Runs a repository's checks under a progress indicator that the person can cancel. `report` sets its text. */
export async function withCheckProgress<T>(
  connection: Connection,
  progressOptions: vscode.ProgressOptions,
  work: (options: LocalCheckOptions, report: (text: string) => void) => Promise<T>,
): Promise<T> {
  const approvals = await connection.call("approvals", {});
  return vscode.window.withProgress({ ...progressOptions, cancellable: true }, (progress, token) => {
    const cancel = new AbortController();
    token.onCancellationRequested(() => cancel.abort(new vscode.CancellationError()));
    let step = "";
    const options: LocalCheckOptions = {
      paths: connection.paths,
      configuration: connection.configuration(),
      approvals,
      signal: cancel.signal,
      // An empty message would leave the previous one in place.
      onWaitChange: (isWaiting) =>
        progress.report({
          message: isWaiting ? t("Waiting for a turn to build, because this machine is busy.") : step || " ",
        }),
      allowUnsandboxed: (command, why) =>
        confirmInDialog(t("Run this command without a sandbox?"), t("Allow"), `${why}\n\n${command}`),
    };
    return work(options, (text) => {
      step = sanitizeLine(text, 120);
      progress.report({ message: step });
    });
  });
}
