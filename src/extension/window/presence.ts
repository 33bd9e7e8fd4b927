import * as vscode from "vscode";

/** Resolves when the window answers. A remote extension host can outlive its window by hours, and is not told. */
export async function waitForWindow(): Promise<void> {
  await vscode.commands.executeCommand("noop");
}
