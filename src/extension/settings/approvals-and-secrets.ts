import * as vscode from "vscode";
import type { ApiClient } from "../../api/methods";
import { allSecretNames } from "../../config/secrets";
import { Settings } from "../../config/settings";
import { type Approval, approvalId } from "../../domain/tickets/approval";
import { shortId } from "../../domain/tickets/ticket";
import { showInfo } from "../ui/dialogs";
import { InputForm } from "../ui/input-form";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import { EditorConfiguration, readEditorSettings, secretStorageKey, SIGN_IN_SECRETS } from "./configuration";

export async function askToRevokeApprovals(client: ApiClient): Promise<void> {
  const items = (await client.call("approvals", {})).map((approval) => ({
    label: sanitizeLine(describeApproval(approval), 120),
    id: approvalId(approval),
  }));
  if (items.length === 0) return showInfo(t("This repository has no saved approvals to revoke."));
  const picked = await vscode.window.showQuickPick(items, { title: t("Revoke Approvals"), canPickMany: true });
  for (const { id } of picked ?? []) await client.call("revoke", { approval: id });
}

export async function askToSetSecret(configuration: EditorConfiguration): Promise<void> {
  const title = t("Set Secret");
  const signIns = Object.values(SIGN_IN_SECRETS);
  const names = allSecretNames(Settings.parse(readEditorSettings())).filter((name) => !signIns.includes(name));
  const advice = t("First name a secret, such as {0}, in superagent.credentials or superagent.mcpServers.", "${TOKEN}");
  if (names.length === 0) return showInfo(advice);
  const placeHolder = t("Choose one of the secrets named in your settings");
  const name = await vscode.window.showQuickPick(names, { title, placeHolder });
  if (name === undefined) return;
  const prompt = t("The value of {0}. It is kept in VS Code's secret storage. Leave this empty to delete it.", name);
  await configuration.setSecret(secretStorageKey(name), await new InputForm(title).ask({ prompt, password: true }));
}

function describeApproval({ kind, subject }: Approval): string {
  if (kind === "host") return t("Reach {0}", subject);
  if (kind === "sender") return t("{0} may ask for work", subject);
  if (kind === "self") return t("{0} is your own account", subject);
  if (kind === "prefix") return t('Run "{0}" without a sandbox', subject);
  return subject === "*"
    ? t("Run any command without a sandbox")
    : t("Run any command without a sandbox, in ticket {0}", shortId(subject));
}
