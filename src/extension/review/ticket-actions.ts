import { existsSync } from "node:fs";
import * as vscode from "vscode";
import { readProjectCommands } from "../../adapters/project/saved-commands";
import type { LandingRequest } from "../../api/board";
import type { ApiClient } from "../../api/methods";
import type { Connection } from "../../client/connection";
import { discardFromCheckout, landInCheckout } from "../../client/landing";
import { suggestVerifyCommand } from "../../client/project-set-up";
import { UNDO_PERIOD_DAYS } from "../../domain/merging/undo";
import { isBusy, shortId, type Ticket } from "../../domain/tickets/ticket";
import { ALL_PATHS } from "../../domain/verification/request";
import { UserError } from "../../lib/errors";
import { formatByteSize } from "../../lib/format";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import type { WorkspaceRepository } from "../window/repositories";
import type { ReviewComments } from "./comments";
import { showLandingNote } from "./undo";

const runningLandings = new Map<string, AbortController>();

/** The ticket is still brought up to date, and then waits. */
export function cancelLanding(ticket: string): void {
  runningLandings.get(ticket)?.abort(new UserError(t("The merge was cancelled.")));
}

export async function landWithProgress(
  connection: Connection,
  order: LandingRequest,
  comments: ReviewComments,
): Promise<Ticket> {
  const { id } = await connection.call("ticket", { ticket: order.ticket });
  if (comments.hasUnsent(id))
    throw new UserError(t("You have comments on this ticket that are not sent yet. Send or delete them first."));
  cancelLanding(id);
  const cancel = new AbortController();
  runningLandings.set(id, cancel);
  const options = { location: vscode.ProgressLocation.Window, title: t("Merging ticket {0}", shortId(id)) };
  const steps = {
    waiting: t("waiting for another merge to finish"),
    updating: t("updating the ticket and checking it again"),
  };
  const ticket = await vscode.window.withProgress(options, (progress) =>
    landInCheckout(
      connection,
      order,
      (step) => (step.kind === "note" ? showLandingNote(step) : progress.report({ message: steps[step.kind] })),
      cancel.signal,
    ),
  );
  runningLandings.delete(id);
  await vscode.commands.executeCommand("setContext", "superagent.hasLanded", true);
  return ticket;
}

export async function publishWithProgress(client: ApiClient, ticket: string): Promise<void> {
  const options = { location: vscode.ProgressLocation.Window, title: t("Pushing ticket {0}", shortId(ticket)) };
  const pull = (await vscode.window.withProgress(options, () => client.call("publish", { ticket }))).publishing?.pull;
  if (pull && (await vscode.window.showInformationMessage(t("Pull request {0} is open.", pull.number), t("Show"))))
    await vscode.env.openExternal(vscode.Uri.parse(pull.url));
}

export async function confirmAndDiscard(connection: Connection, ticket: string): Promise<void> {
  const { title } = await connection.call("ticket", { ticket });
  const files = await connection.call("changes", { ticket }).catch(() => undefined);
  const dependents = await connection.call("dependents", { ticket });
  const detail = [
    files?.length === 0
      ? t("The ticket has changed no files.")
      : files &&
        t("The ticket's worktree and branch will be removed, with its changes to {0}.", words.fileCount(files.length)),
    t("You can undo this for {0} days, but files that git ignores will not come back.", UNDO_PERIOD_DAYS),
    ...dependents.map((one) =>
      t('"{0}" builds on this ticket, and will have to be checked again without it.', sanitizeLine(one.title, 80)),
    ),
  ];
  const question = t('Discard "{0}"?', sanitizeLine(title, 80));
  if (
    await vscode.window.showWarningMessage(
      question,
      { modal: true, detail: detail.filter(Boolean).join(" ") },
      t("Discard"),
    )
  )
    await discardFromCheckout(connection, ticket, showLandingNote, new AbortController().signal);
}

export async function requireLocalWorktree(client: ApiClient, ticket: string): Promise<string> {
  const { worktree, device } = await client.call("ticket", { ticket });
  if (worktree && existsSync(worktree)) return worktree;
  if (worktree && device)
    throw new UserError(
      t(
        "This ticket's worktree is on the device {0}, so it cannot be opened here. You can still review the ticket.",
        device,
      ),
    );
  throw new UserError(
    worktree
      ? t("This ticket's worktree has been removed. To recreate it, choose Check Again or send a follow-up.")
      : t("This ticket has no worktree."),
  );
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

export async function askToCleanUp(client: ApiClient): Promise<void> {
  const { tickets, cache } = await client.call("disk", {});
  const items = tickets
    .filter(({ status }) => !isBusy({ status, stopping: false }))
    .map(({ id, title, status, bytes }) => ({
      id,
      label: sanitizeLine(title, 80),
      description: `${formatByteSize(bytes)} · ${words.status({ status })}`,
      picked: status === "closed",
    }));
  const picked = await vscode.window.showQuickPick(
    [...items, { id: "cache", label: t("The package cache"), description: formatByteSize(cache), picked: false }],
    {
      title: t("Clean Up: {0} in use", formatByteSize(tickets.reduce((sum, { bytes }) => sum + bytes, cache))),
      placeHolder: t("Choose what to delete. An open ticket keeps its branch, and loses only files that git ignores."),
      canPickMany: true,
    },
  );
  const ids = picked?.map(({ id }) => id) ?? [];
  await client.call("cleanUp", { tickets: ids.filter((id) => id !== "cache"), cache: ids.includes("cache") });
}
