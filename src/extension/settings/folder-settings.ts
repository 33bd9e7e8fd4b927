import { relative, sep } from "node:path";
import * as vscode from "vscode";
import { type Checkout, findCheckout } from "../../adapters/git/checkout";
import { replaceHeldSettings, REPOSITORY_SETTING_KEYS } from "../../adapters/git/held-settings";
import { withRepositorySettings } from "../../config/settings-file";
import type { ChangedSetting } from "../../domain/merging/landing";

type FolderSettingValues = Record<string, unknown>;

type SettingScope = "defaultValue" | "globalValue" | "workspaceValue" | "workspaceFolderValue";

/**
 * Corrects the `values` that VS Code gives for a folder, in two ways. Values that a ticket wrote, and that the person has
 * not allowed yet, are left out and returned as `held`. For a folder below the top of its repository, the settings of
 * the folders above it are added, which VS Code does not read.
 */
export async function readFolderSettings(
  uri: vscode.Uri | undefined,
  values: FolderSettingValues,
): Promise<{ values: FolderSettingValues; held: ChangedSetting[]; checkout?: Checkout }> {
  const held: ChangedSetting[] = [];
  const checkout = uri && (await findCheckout(uri.fsPath).catch(() => undefined));
  if (!checkout) return { values, held };
  const settings = vscode.workspace.getConfiguration(undefined, uri);
  const inScope = (scope: SettingScope): FolderSettingValues => {
    const entries = REPOSITORY_SETTING_KEYS.map((key) => [key, settings.inspect(key)?.[scope]] as const);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  };
  // With no workspace file, VS Code gives the folder's own values as the workspace's.
  const { workspaceFile } = vscode.workspace;
  const file = workspaceFile && relative(checkout.root, workspaceFile.fsPath).replaceAll(sep, "/");
  const workspace =
    file === undefined ? {} : await replaceHeldSettings(checkout, file, inScope("workspaceValue"), held);
  const inherited = { ...values, ...inScope("defaultValue"), ...inScope("globalValue"), ...workspace };
  if (checkout.folder) return { values: await withRepositorySettings(inherited, checkout, held), held, checkout };
  const own = await replaceHeldSettings(checkout, ".vscode/settings.json", inScope("workspaceFolderValue"), held);
  return { values: held.length > 0 ? { ...inherited, ...own } : values, held, checkout };
}
