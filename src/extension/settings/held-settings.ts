import { join } from "node:path";
import * as vscode from "vscode";
import type { Checkout } from "../../adapters/git/checkout";
import { allowHeldSettings as allow, HELD_SETTINGS_FOLDER } from "../../adapters/git/held-settings";
import type { ChangedSetting } from "../../domain/merging/landing";
import { t, words } from "../ui/l10n";
import type { EditorConfiguration } from "./configuration";
import { readFolderSettings } from "./folder-settings";

async function findHeldSettings(): Promise<{ checkout: Checkout; held: ChangedSetting[] }[]> {
  const folders = await Promise.all(
    (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => readFolderSettings(uri, {}).catch(() => undefined)),
  );
  return folders.flatMap((one) => (one?.checkout && one.held.length > 0 ? { ...one, checkout: one.checkout } : []));
}

/** Shows the settings that tickets have changed and that have no effect yet, and puts them in effect after a yes. */
export async function askToAllowHeldSettings(configuration: EditorConfiguration): Promise<void> {
  const all = await findHeldSettings();
  if (all.length === 0)
    return void vscode.window.showInformationMessage(t("No changed setting is waiting for your approval."));
  const detail = all.flatMap(({ held }) => held.map((setting) => words.changedSetting(setting))).join("\n");
  const question = t("A ticket changed these settings. Allow them to take effect?");
  if (!(await vscode.window.showWarningMessage(question, { modal: true, detail }, t("Allow")))) return;
  for (const { checkout, held } of all) await allow(checkout, held);
  await configuration.reload();
}

/** Says once that a setting in the files has no effect, and notices when it is allowed on the command line. */
export function watchHeldSettings(configuration: EditorConfiguration): vscode.Disposable {
  let told = "";
  let watchers: vscode.Disposable[] = [];
  const stopWatching = (): void => watchers.forEach((watcher) => void watcher.dispose());
  const look = async (): Promise<void> => {
    const all = await findHeldSettings();
    const settings = all.flatMap(({ held }) => held);
    if (JSON.stringify(settings) === told) return;
    told = JSON.stringify(settings);
    stopWatching();
    watchers = all.map(({ checkout }) => {
      const folder = vscode.Uri.file(join(checkout.git?.commonDir ?? "", HELD_SETTINGS_FOLDER));
      const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(folder, "*"), true, true);
      watcher.onDidDelete(() => configuration.reload());
      return watcher;
    });
    const keys = [...new Set(settings.map(({ key }) => key))].join(", ");
    const text = t("A ticket changed {0}. That has no effect until you allow it.", keys);
    if (keys && (await vscode.window.showWarningMessage(text, t("Review"))))
      await vscode.commands.executeCommand("superagent.allowSettings");
  };
  void look();
  const unsubscribe = configuration.onChange(() => void look());
  return new vscode.Disposable(() => (unsubscribe(), stopWatching()));
}
