import { existsSync } from "node:fs";
import * as vscode from "vscode";
import { projectCommands } from "../adapters/device/saved-commands";
import type { LandingOrder } from "../api/board";
import type { Client } from "../api/table";
import { byteSize } from "../domain/amounts";
import { Refusal } from "../domain/refusal";
import { isBusy, shortId, type Ticket } from "../domain/ticket";
import { KEEP_DAYS } from "../domain/undo";
import { ALL_PATHS } from "../domain/verification";
import type { Connection } from "../host/connection";
import { discard, land } from "../host/land";
import { suggestVerify } from "../host/set-up";
import type { Comments } from "./comments";
import { inertLine } from "./inert";
import type { Repository } from "./repositories";
import { showNote } from "./undo";
import { t, words } from "./words";

const landings = new Map<string, AbortController>();

/** The ticket is still brought up to date, and then waits. */
export function cancelLanding(ticket: string): void {
  landings.get(ticket)?.abort(new Refusal(t("The landing was cancelled.")));
}

export async function landTicket(connection: Connection, order: LandingOrder, comments: Comments): Promise<Ticket> {
  const { id } = await connection.call("ticket", { ticket: order.ticket });
  if (comments.has(id))
    throw new Refusal(t("You have comments on this ticket that are not sent yet. Send or delete them first."));
  cancelLanding(id);
  const cancel = new AbortController();
  landings.set(id, cancel);
  const options = { location: vscode.ProgressLocation.Window, title: t("Landing ticket {0}", shortId(id)) };
  const steps = { waiting: t("waiting for another landing"), updating: t("updating and checking") };
  const ticket = await vscode.window.withProgress(options, (progress) =>
    land(
      connection,
      order,
      (step) => (step.kind === "note" ? showNote(step) : progress.report({ message: steps[step.kind] })),
      cancel.signal,
    ),
  );
  landings.delete(id);
  await vscode.commands.executeCommand("setContext", "superagent.hasLanded", true);
  return ticket;
}

export async function createPullRequest(client: Client, ticket: string): Promise<void> {
  const options = { location: vscode.ProgressLocation.Window, title: t("Pushing ticket {0}", shortId(ticket)) };
  const pull = (await vscode.window.withProgress(options, () => client.call("publish", { ticket }))).publishing?.pull;
  if (pull && (await vscode.window.showInformationMessage(t("Pull request {0} is open.", pull.number), t("Show"))))
    await vscode.env.openExternal(vscode.Uri.parse(pull.url));
}

export async function discardTicket(connection: Connection, ticket: string): Promise<void> {
  const { title } = await connection.call("ticket", { ticket });
  const files = await connection.call("changes", { ticket }).catch(() => undefined);
  const dependents = await connection.call("dependents", { ticket });
  const detail = [
    files?.length === 0
      ? t("It has changed no file.")
      : files && t("Its worktree and branch are removed, with its changes to {0}.", words.files(files.length)),
    t("Undo brings it back for {0} days, except for ignored files in its worktree.", KEEP_DAYS),
    ...dependents.map((one) =>
      t('"{0}" builds on it, and will have to be checked again without it.', inertLine(one.title, 80)),
    ),
  ];
  const question = t('Discard "{0}"?', inertLine(title, 80));
  if (
    await vscode.window.showWarningMessage(
      question,
      { modal: true, detail: detail.filter(Boolean).join(" ") },
      t("Discard"),
    )
  )
    await discard(connection, ticket, showNote, new AbortController().signal);
}

export async function worktreeOf(client: Client, ticket: string): Promise<string> {
  const { worktree, device } = await client.call("ticket", { ticket });
  if (worktree && existsSync(worktree)) return worktree;
  if (worktree && device) throw new Refusal(t("Its worktree is on {0}. You can review it from here.", device));
  throw new Refusal(
    worktree
      ? t("Its worktree has been removed. Check Again or a follow-up makes it again.")
      : t("This ticket has no worktree."),
  );
}

export async function setVerifyCommand({ connection, folder }: Repository): Promise<void> {
  const settings = vscode.workspace.getConfiguration("superagent", folder);
  const known = settings.get<unknown>("verify");
  if (typeof known !== "string")
    return vscode.commands.executeCommand("workbench.action.openSettings", "superagent.verify");
  const { verify } = await projectCommands(connection.configuration().device, connection.site.store);
  const command = await vscode.window.showInputBox({
    title: t("Set Verify Command"),
    prompt: t("The command that must pass for a result to count as verified. It is saved in this folder's settings."),
    value: verify[ALL_PATHS] ?? (await suggestVerify(connection.site.checkout)),
    ignoreFocusOut: true,
  });
  if (command !== undefined)
    await settings.update("verify", command.trim() || undefined, vscode.ConfigurationTarget.WorkspaceFolder);
}

export async function cleanUp(client: Client): Promise<void> {
  const { tickets, cache } = await client.call("disk", {});
  const items = tickets
    .filter(({ status }) => !isBusy({ status, stopping: false }))
    .map(({ id, title, status, bytes }) => ({
      id,
      label: inertLine(title, 80),
      description: `${byteSize(bytes)} · ${words.status({ status })}`,
      picked: status === "closed",
    }));
  const picked = await vscode.window.showQuickPick(
    [...items, { id: "cache", label: t("The package cache"), description: byteSize(cache), picked: false }],
    {
      title: t("Clean Up: {0} in use", byteSize(tickets.reduce((sum, { bytes }) => sum + bytes, cache))),
      placeHolder: t("An open ticket keeps its branch, and loses only ignored files."),
      canPickMany: true,
    },
  );
  const ids = picked?.map(({ id }) => id) ?? [];
  await client.call("cleanUp", { tickets: ids.filter((id) => id !== "cache"), cache: ids.includes("cache") });
}
