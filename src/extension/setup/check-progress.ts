import * as vscode from "vscode";
import type { Connection } from "../../client/connection";
import type { LocalCheckOptions } from "../../client/local-checks";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";

/** Runs a repository's checks with a progress that a person can cancel. `report` shows what is going on. */
export async function withCheckProgress<T>(
  connection: Connection,
  progressOptions: vscode.ProgressOptions,
  work: (options: LocalCheckOptions, report: (text: string) => void) => Promise<T>,
): Promise<T> {
  const approvals = await connection.call("approvals", {});
  return vscode.window.withProgress({ ...progressOptions, cancellable: true }, (progress, token) => {
    const cancel = new AbortController();
    token.onCancellationRequested(() => cancel.abort(new vscode.CancellationError()));
    const options: LocalCheckOptions = {
      paths: connection.paths,
      configuration: connection.configuration(),
      approvals,
      signal: cancel.signal,
      async allowUnsandboxed(command, why): Promise<boolean> {
        const detail = `${why}\n\n${command}`;
        return Boolean(
          await vscode.window.showWarningMessage(
            t("Run this command without a sandbox?"),
            { modal: true, detail },
            t("Allow"),
          ),
        );
      },
    };
    return work(options, (text) => progress.report({ message: sanitizeLine(text, 120) }));
  });
}
