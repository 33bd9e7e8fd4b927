import { relative, sep } from "node:path";
import * as vscode from "vscode";
import { type Checkout, findCheckout } from "../adapters/device/checkout";
import { REPOSITORY_SETTINGS, withoutHeld } from "../adapters/device/held-settings";
import type { ChangedSetting } from "../domain/landing";
import { withRepositorySettings } from "../host/settings-file";

type Values = Record<string, unknown>;

/**
 * Corrects VS Code's `values` for a folder. The values that tickets wrote are `held`, and left out. Below a repository's
 * top, the folder's settings add to those of the folders above, which VS Code does not read.
 */
export async function repositorySettings(
  uri: vscode.Uri | undefined,
  values: Values,
): Promise<{ values: Values; held: ChangedSetting[]; checkout?: Checkout }> {
  const held: ChangedSetting[] = [];
  const checkout = uri && (await findCheckout(uri.fsPath).catch(() => undefined));
  if (!checkout) return { values, held };
  const settings = vscode.workspace.getConfiguration(undefined, uri);
  const layer = (name: "defaultValue" | "globalValue" | "workspaceValue" | "workspaceFolderValue"): Values =>
    Object.fromEntries(
      REPOSITORY_SETTINGS.map((key) => [key, settings.inspect(key)?.[name]] as const).filter(
        ([, value]) => value !== undefined,
      ),
    );
  // With no workspace file, VS Code gives the folder's own values as the workspace's.
  const { workspaceFile } = vscode.workspace;
  const file = workspaceFile && relative(checkout.root, workspaceFile.fsPath).replaceAll(sep, "/");
  const workspace = file === undefined ? {} : await withoutHeld(checkout, file, layer("workspaceValue"), held);
  const above = { ...values, ...layer("defaultValue"), ...layer("globalValue"), ...workspace };
  if (checkout.folder) return { values: await withRepositorySettings(above, checkout, held), held, checkout };
  const own = await withoutHeld(checkout, ".vscode/settings.json", layer("workspaceFolderValue"), held);
  return { values: held.length > 0 ? { ...above, ...own } : values, held, checkout };
}
