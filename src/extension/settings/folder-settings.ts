import { relative, sep } from "node:path";
import * as vscode from "vscode";
import { type Checkout, findCheckout } from "../../adapters/git/checkout";
import { replaceHeldSettings, REPOSITORY_SETTING_KEYS } from "../../adapters/git/held-settings";
import { withRepositorySettings } from "../../config/settings-file";
import type { ChangedSetting } from "../../domain/merging/landing";

type FolderSettingValues = Record<string, unknown>;

/**
 * Corrects VS Code's `values` for a folder. The values that tickets wrote are `held`, and left out. Below a repository's
 * top, the folder's settings add to those of the folders above, which VS Code does not read.
 */
export async function readFolderSettings(
  uri: vscode.Uri | undefined,
  values: FolderSettingValues,
): Promise<{ values: FolderSettingValues; held: ChangedSetting[]; checkout?: Checkout }> {
  const held: ChangedSetting[] = [];
  const checkout = uri && (await findCheckout(uri.fsPath).catch(() => undefined));
  if (!checkout) return { values, held };
  const settings = vscode.workspace.getConfiguration(undefined, uri);
  const layer = (
    name: "defaultValue" | "globalValue" | "workspaceValue" | "workspaceFolderValue",
  ): FolderSettingValues =>
    Object.fromEntries(
      REPOSITORY_SETTING_KEYS.map((key) => [key, settings.inspect(key)?.[name]] as const).filter(
        ([, value]) => value !== undefined,
      ),
    );
  // With no workspace file, VS Code gives the folder's own values as the workspace's.
  const { workspaceFile } = vscode.workspace;
  const file = workspaceFile && relative(checkout.root, workspaceFile.fsPath).replaceAll(sep, "/");
  const workspace = file === undefined ? {} : await replaceHeldSettings(checkout, file, layer("workspaceValue"), held);
  const above = { ...values, ...layer("defaultValue"), ...layer("globalValue"), ...workspace };
  if (checkout.folder) return { values: await withRepositorySettings(above, checkout, held), held, checkout };
  const own = await replaceHeldSettings(checkout, ".vscode/settings.json", layer("workspaceFolderValue"), held);
  return { values: held.length > 0 ? { ...above, ...own } : values, held, checkout };
}
