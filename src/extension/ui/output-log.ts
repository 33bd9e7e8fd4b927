import * as vscode from "vscode";
import { getErrorMessage } from "../../lib/errors";

/** The "Superagent" channel of the Output panel. */
export const outputLog = vscode.window.createOutputChannel("Superagent", { log: true });

export function logError(error: unknown): void {
  outputLog.error(getErrorMessage(error));
}
