import * as vscode from "vscode";
import {
  findOverridingSettings,
  hasVerifyCommand,
  readProjectCommands,
  saveCommandsToSettings,
  saveCommandsToStore,
} from "../../adapters/project/saved-commands";
import type { Connection } from "../../client/connection";
import { detectProjectSetUp, seemsToHaveSite, suggestVerifyCommand } from "../../client/project-set-up";
import { describeSetUpReport } from "../../client/text/reports";
import type { SetUpReport } from "../../domain/verification/project";
import { ALL_PATHS } from "../../domain/verification/request";
import { confirmInDialog, showWarning } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { logError } from "../ui/output-log";
import { sanitizeLine } from "../ui/sanitize";
import type { WorkspaceRepository } from "../window/repositories";
import { type ChangeWatcher, watchChanges } from "../window/watch";
import { withCheckProgress } from "./check-progress";

/** Finds and tries the project's commands, shows what happened, and saves them after one yes. */
export async function runProjectSetUp(connection: Connection): Promise<void> {
  const report = await tryCommands(connection, true);
  if (report.commands) return offerToSave(connection, report, true);
  if (report.fault) await connection.call("reportSetUpFault", { fault: report.fault });
  const detail = describeSetUpReport(report, t).join("\n\n");
  const problem = t("No command was found that runs this project's tests.");
  if (await confirmInDialog(problem, t("Set Verify Command"), detail))
    await vscode.commands.executeCommand("superagent.setVerifyCommand");
}

export async function askForVerifyCommand({ connection, folder }: WorkspaceRepository): Promise<void> {
  const settings = vscode.workspace.getConfiguration("superagent", folder);
  const known = settings.get<unknown>("verify");
  if (typeof known !== "string")
    return vscode.commands.executeCommand("workbench.action.openSettings", "superagent.verify");
  const { verify } = await readProjectCommands(connection.configuration().device, connection.paths.store);
  const command = await vscode.window.showInputBox({
    title: t("Set Verify Command"),
    prompt: t("The command that must pass for a result to count as verified. It is saved in this folder's settings."),
    value: verify[ALL_PATHS] ?? (await suggestVerifyCommand(connection.paths.checkout)),
    ignoreFocusOut: true,
  });
  if (command !== undefined)
    await settings.update("verify", command.trim() || undefined, vscode.ConfigurationTarget.WorkspaceFolder);
}

/**
 * When the first ticket starts in a repository that has no verify command, tries the project's commands in the sandbox
 * and offers to save them, so that the person has only to say yes. The offer is made once for each repository.
 */
export function offerSetUpOnce(connection: Connection, storage: vscode.Memento): ChangeWatcher {
  const { paths, hub } = connection;
  const key = `setUpOffered ${paths.store}`;
  let isOffered = hub !== undefined || !paths.checkout.git || storage.get(key) === true;
  const offer = async (): Promise<void> => {
    const { device } = connection.configuration();
    const commands = await readProjectCommands(device, paths.store);
    if (hasVerifyCommand(commands)) return;
    if (!(await suggestVerifyCommand(paths.checkout)) && (commands.site || !(await seemsToHaveSite(paths.checkout))))
      return;
    const report =
      device.sandbox.mode === "on" ? await tryCommands(connection, false).catch(() => undefined) : undefined;
    await storage.update(key, true);
    if (report?.commands) return offerToSave(connection, report, false);
    const text = t("This repository has no verify command, so no result can be verified.");
    if (await vscode.window.showInformationMessage(text, t("Set Up Project"))) await runProjectSetUp(connection);
  };
  return watchChanges(connection, async () => {
    if (isOffered || !vscode.window.state.focused || (await connection.call("status", {})).accepted === 0) return;
    isOffered = true;
    offer().catch((error: unknown) => error instanceof vscode.CancellationError || logError(error));
  });
}

/** Unless the person asked for the set-up, this calls no model and runs nothing outside the sandbox. */
function tryCommands(connection: Connection, isRequested: boolean): Promise<SetUpReport> {
  const location = isRequested ? vscode.ProgressLocation.Notification : vscode.ProgressLocation.Window;
  return withCheckProgress(connection, { title: t("Trying the project's commands"), location }, (options, report) =>
    detectProjectSetUp({
      ...options,
      ...(!isRequested && { allowUnsandboxed: () => Promise.resolve(false) }),
      mayAskModel: isRequested,
      onTry: (_setUp, command) => report(command),
      onAlert: report,
    }),
  );
}

/** An unrequested offer is a notification, because a modal dialog would catch an Enter that the person is typing. */
async function offerToSave(connection: Connection, report: SetUpReport, isRequested: boolean): Promise<void> {
  const { commands, fault } = report;
  const { paths } = connection;
  const [save, share] = [t("Save"), t("Save in the Repository")];
  const hint = t("Save keeps these commands on this machine only, and changes no file in your repository.");
  const detail = [...describeSetUpReport(report, t), hint].join("\n\n");
  const question = t("Check every result with these commands?");
  const asOneLine = sanitizeLine(`${question} ${detail.replace(/\s*\n\s*/g, " · ")}`, 1000);
  const choice = await (isRequested
    ? vscode.window.showInformationMessage(question, { modal: true, detail }, save, share)
    : vscode.window.showInformationMessage(asOneLine, save, share));
  if (!choice || !commands) return;
  await saveCommandsToStore(paths.store, commands);
  if (choice === share) await saveCommandsToSettings(paths.checkout.root, commands);
  const overriding = choice === save ? findOverridingSettings(connection.configuration().device, commands) : [];
  const keys = sanitizeLine(overriding.join(", "), 250);
  if (keys) showWarning(t("Your settings override the saved commands. To use the saved commands, remove {0}.", keys));
  await connection.call("retry", {});
  if (fault) await connection.call("reportSetUpFault", { fault });
  if (hasVerifyCommand(commands)) await recheckUnverifiedResults(connection);
}

/** Checks again each result that was delivered before the project had a verify command. */
async function recheckUnverifiedResults(connection: Connection): Promise<void> {
  const { rows } = await connection.call("needs", {});
  for (const { ticket, evidence, changedFiles } of rows) {
    if (ticket && changedFiles && !evidence?.checks.some(({ role }) => role === "verify"))
      await connection.call("update", { ticket });
  }
}
