import { join } from "node:path";
import * as vscode from "vscode";
import type { Checkout } from "../../adapters/git/checkout";
import { allowHeldSettings, HELD_SETTINGS_FOLDER } from "../../adapters/git/held-settings";
import type { ChangedSetting } from "../../domain/merging/landing";
import { confirmInDialog, showInfo } from "../ui/dialogs";
import { t, words } from "../ui/l10n";
import type { EditorConfiguration } from "./configuration";
import { readFolderSettings } from "./folder-settings";

async function findHeldSettings(): Promise<{ checkout: Checkout; held: ChangedSetting[] }[]> {
  const uris = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri);
  const folders = await Promise.all(uris.map((uri) => readFolderSettings(uri, {}).catch(() => undefined)));
  return folders.flatMap((read) =>
    read?.checkout && read.held.length > 0 ? { ...read, checkout: read.checkout } : [],
  );
}

/** Shows the settings that tickets have changed and that have no effect yet, and puts them in effect after a yes. */
export async function askToAllowHeldSettings(configuration: EditorConfiguration): Promise<void> {
  const all = await findHeldSettings();
  if (all.length === 0) return showInfo(t("No changed setting is waiting for your approval."));
  const detail = all.flatMap(({ held }) => held.map(words.changedSetting)).join("\n");
  const question = t("A ticket changed these settings. Allow them to take effect?");
  if (!(await confirmInDialog(question, t("Allow"), detail))) return;
  for (const { checkout, held } of all) await allowHeldSettings(checkout, held);
  await configuration.reload();
}

/** Warns once about each set of held settings, and reloads the configuration when the command line allows them. */
export function watchHeldSettings(configuration: EditorConfiguration): vscode.Disposable {
  let lastSeen = "";
  let watchers: vscode.Disposable[] = [];
  const stopWatching = (): void => void vscode.Disposable.from(...watchers).dispose();
  const check = async (): Promise<void> => {
    const all = await findHeldSettings();
    const settings = all.flatMap(({ held }) => held);
    if (JSON.stringify(settings) === lastSeen) return;
    lastSeen = JSON.stringify(settings);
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
  void check();
  return vscode.Disposable.from({ dispose: configuration.onChange(() => void check()) }, { dispose: stopWatching });
}
