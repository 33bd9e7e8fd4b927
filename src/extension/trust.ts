import * as vscode from "vscode";
import type { Client } from "../api/table";
import { type Approval, approvalId } from "../domain/approval";
import { shortId } from "../domain/ticket";
import { secretNames } from "../host/secrets";
import { Settings } from "../host/settings";
import { editorSettings, namedSecret, SIGN_INS } from "./configuration";
import { inertLine } from "./inert";
import { t } from "./words";

export async function revokeApprovals(client: Client): Promise<void> {
  const items = (await client.call("approvals", {})).map((approval) => ({
    label: inertLine(describe(approval), 120),
    id: approvalId(approval),
  }));
  if (items.length === 0)
    return void vscode.window.showInformationMessage(t("You have allowed nothing for good in this repository."));
  const picked = await vscode.window.showQuickPick(items, { title: t("Revoke Approvals"), canPickMany: true });
  for (const { id } of picked ?? []) await client.call("revoke", { approval: id });
}

export async function setSecret(secrets: vscode.SecretStorage): Promise<void> {
  const title = t("Set Secret");
  const names = secretNames(Settings.parse(editorSettings())).filter((name) => !Object.values(SIGN_INS).includes(name));
  if (names.length === 0) {
    return void vscode.window.showInformationMessage(
      t("First write a name such as {0} in superagent.credentials or superagent.mcpServers.", "${GITHUB_TOKEN}"),
    );
  }
  const name = await vscode.window.showQuickPick(names, {
    title,
    placeHolder: t("The secrets that your settings name"),
  });
  if (name === undefined) return;
  const prompt = t("The value of {0}, or nothing to delete it. It is kept in VS Code's secret storage.", name);
  const value = (await vscode.window.showInputBox({ title, prompt, password: true, ignoreFocusOut: true }))?.trim();
  if (value !== undefined) await (value ? secrets.store(namedSecret(name), value) : secrets.delete(namedSecret(name)));
}

function describe({ kind, subject }: Approval): string {
  if (kind === "host") return t("Reach {0}", subject);
  if (kind === "sender") return t("{0} may ask for work", subject);
  if (kind === "self") return t("{0} is you", subject);
  if (kind === "prefix") return t('Run "{0}" with no sandbox', subject);
  return subject === "*"
    ? t("Run any command with no sandbox")
    : t("Run any command with no sandbox, in ticket {0}", shortId(subject));
}
