import * as vscode from "vscode";
import type { CheckOptions } from "../host/checks";
import type { Connection } from "../host/connection";
import { inertLine } from "./inert";
import { t } from "./words";

/** Runs a repository's checks with a progress that a person can cancel. `report` shows what is going on. */
export async function withCheckProgress<T>(
  connection: Connection,
  progressOptions: vscode.ProgressOptions,
  work: (options: CheckOptions, report: (text: string) => void) => Promise<T>,
): Promise<T> {
  const approvals = await connection.call("approvals", {});
  return vscode.window.withProgress({ ...progressOptions, cancellable: true }, (progress, token) => {
    const cancel = new AbortController();
    token.onCancellationRequested(() => cancel.abort(new vscode.CancellationError()));
    const options: CheckOptions = {
      site: connection.site,
      configuration: connection.configuration(),
      approvals,
      signal: cancel.signal,
      async allowUnsandboxed(command, why): Promise<boolean> {
        const detail = `${why}\n\n${command}`;
        return Boolean(
          await vscode.window.showWarningMessage(
            t("Run this command with no sandbox?"),
            { modal: true, detail },
            t("Allow"),
          ),
        );
      },
    };
    return work(options, (text) => progress.report({ message: inertLine(text, 120) }));
  });
}
