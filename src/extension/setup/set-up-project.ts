import * as vscode from "vscode";
import {
  findOverridingSettings,
  readProjectCommands,
  saveCommandsToSettings,
  saveCommandsToStore,
} from "../../adapters/project/saved-commands";
import type { Connection } from "../../client/connection";
import { detectProjectSetUp, suggestVerifyCommand } from "../../client/project-set-up";
import { describeSetUpReport } from "../../client/text/reports";
import type { SetUpReport } from "../../domain/verification/project";
import { getErrorMessage } from "../../lib/errors";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import { alertToLog, type ChangeWatcher, watchChanges } from "../window/watch";
import { withCheckProgress } from "./check-progress";

/** Finds and tries the project's commands, shows what happened, and saves them after one yes. */
export async function runProjectSetUp(connection: Connection): Promise<void> {
  const report = await tryCommands(connection, true);
  if (report.commands) return offerToSave(connection, report, true);
  if (report.fault) await connection.call("reportSetUpFault", { fault: report.fault });
  const detail = describeSetUpReport(report, t).join("\n\n");
  if (
    await vscode.window.showWarningMessage(
      t("No command was found that runs this project's tests."),
      { modal: true, detail },
      t("Set Verify Command"),
    )
  )
    await vscode.commands.executeCommand("superagent.setVerifyCommand");
}

/**
 * When a ticket starts in a repository that has no verify command, this tries the project's commands beside it, as the
 * Worker could, so that one yes is all that a person gives. It does so once for each repository.
 */
export function offerSetUpOnce(
  connection: Connection,
  memory: vscode.Memento,
  log: vscode.LogOutputChannel,
): ChangeWatcher {
  const { paths: site, hub } = connection;
  const key = `setUpOffered ${site.store}`;
  let offered = hub !== undefined || !site.checkout.git || memory.get(key) === true;
  const offer = async (): Promise<void> => {
    const { device } = connection.configuration();
    if (Object.keys((await readProjectCommands(device, site.store)).verify).length > 0) return;
    if (!(await suggestVerifyCommand(site.checkout))) return;
    const report =
      device.sandbox.mode === "on" ? await tryCommands(connection, false).catch(() => undefined) : undefined;
    await memory.update(key, true);
    if (report?.commands) return offerToSave(connection, report, false);
    const text = t("This repository has no verify command, so no result can be verified.");
    if (await vscode.window.showInformationMessage(text, t("Set Up Project"))) await runProjectSetUp(connection);
  };
  return watchChanges(connection, { alert: alertToLog(log) }, async () => {
    if (offered || !vscode.window.state.focused || (await connection.call("status", {})).accepted === 0) return;
    offered = true;
    void offer().catch(
      (error: unknown) => error instanceof vscode.CancellationError || log.error(getErrorMessage(error)),
    );
  });
}

/** Unless a person has `asked` for it, it calls no model and runs nothing outside the sandbox. */
function tryCommands(connection: Connection, asked: boolean): Promise<SetUpReport> {
  const where = asked ? vscode.ProgressLocation.Notification : vscode.ProgressLocation.Window;
  return withCheckProgress(
    connection,
    { title: t("Trying the project's commands"), location: where },
    (options, report) =>
      detectProjectSetUp({
        ...options,
        ...(!asked && { allowUnsandboxed: () => Promise.resolve(false) }),
        mayAskModel: asked,
        onTry: (_setUp, verify) => report(verify),
        onAlert: report,
      }),
  );
}

/** A dialog that nobody has `asked` for would take the Enter that a person is typing, so that one is a notification. */
async function offerToSave(connection: Connection, report: SetUpReport, asked: boolean): Promise<void> {
  const { commands, fault } = report;
  const { paths: site } = connection;
  const [save, share] = [t("Save"), t("Save in the Repository")];
  const detail = [
    ...describeSetUpReport(report, t),
    t("Save keeps these commands on this machine only, and changes no file in your repository."),
  ].join("\n\n");
  const question = t("Check every result with these commands?");
  const choice = await (asked
    ? vscode.window.showInformationMessage(question, { modal: true, detail }, save, share)
    : vscode.window.showInformationMessage(
        sanitizeLine(`${question} ${detail.replace(/\s*\n\s*/g, " · ")}`, 1000),
        save,
        share,
      ));
  if (!choice || !commands) return;
  await saveCommandsToStore(site.store, commands);
  if (choice === share) await saveCommandsToSettings(site.checkout.root, commands);
  const overriding = choice === save ? findOverridingSettings(connection.configuration().device, commands) : [];
  if (overriding.length > 0)
    void vscode.window.showWarningMessage(
      sanitizeLine(
        t("Your settings override the saved commands. To use the saved commands, remove {0}.", overriding.join(", ")),
        300,
      ),
    );
  await connection.call("retry", {});
  if (fault) await connection.call("reportSetUpFault", { fault });
  await recheckUnverifiedResults(connection);
}

/** Results that came before the commands did. */
async function recheckUnverifiedResults(connection: Connection): Promise<void> {
  const { rows } = await connection.call("needs", {});
  for (const { ticket, evidence, changedFiles } of rows) {
    if (ticket && changedFiles && !evidence?.checks.some(({ role }) => role === "verify"))
      await connection.call("update", { ticket });
  }
}
