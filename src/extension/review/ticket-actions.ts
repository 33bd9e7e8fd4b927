import { existsSync } from "node:fs";
import * as vscode from "vscode";
import type { ApiClient } from "../../api/methods";
import type { Connection } from "../../client/connection";
import { discardFromCheckout, landInCheckout, type LandingProgress } from "../../client/landing";
import type { LandingRequest } from "../../domain/merging/landing";
import { UNDO_PERIOD_DAYS } from "../../domain/merging/undo";
import { isBusy, shortId, type Ticket } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { formatByteSize } from "../../lib/format";
import { confirmInDialog, setContextKey } from "../ui/dialogs";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import type { ReviewComments } from "./comments";
import { showLandingNote } from "./undo";

const LANDING_STEPS = {
  waiting: t("waiting for another merge to finish"),
  updating: t("updating the ticket and checking it again"),
};

const runningLandings = new Map<string, AbortController>();

/** An update of the ticket that has already started still finishes, but nothing is merged. */
export function cancelLanding(ticket: string): void {
  runningLandings.get(ticket)?.abort(new UserError(t("The merge was cancelled.")));
}

export async function landWithProgress(
  connection: Connection,
  landing: LandingRequest,
  comments: ReviewComments,
): Promise<Ticket> {
  const { id } = await connection.call("ticket", { ticket: landing.ticket });
  if (comments.hasUnsent(id))
    throw new UserError(t("You have comments on this ticket that are not sent yet. Send or delete them first."));
  cancelLanding(id);
  const cancel = new AbortController();
  runningLandings.set(id, cancel);
  const options = { location: vscode.ProgressLocation.Window, title: t("Merging ticket {0}", shortId(id)) };
  const ticket = await vscode.window.withProgress(options, (progress) => {
    const report = (step: LandingProgress): void =>
      step.kind === "note" ? showLandingNote(step) : progress.report({ message: LANDING_STEPS[step.kind] });
    return landInCheckout(connection, landing, report, cancel.signal);
  });
  runningLandings.delete(id);
  await setContextKey("hasLanded", true);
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
  const changes = files && words.fileCount(files.length);
  const detail = [
    files?.length === 0
      ? t("The ticket has changed no files.")
      : changes && t("The ticket's worktree and branch will be removed, with its changes to {0}.", changes),
    t("You can undo this for {0} days, but files that git ignores will not come back.", UNDO_PERIOD_DAYS),
    ...dependents.map(({ title }) =>
      t('"{0}" builds on this ticket, and will have to be checked again without it.', sanitizeLine(title, 80)),
    ),
  ];
  const question = t('Discard "{0}"?', sanitizeLine(title, 80));
  if (await confirmInDialog(question, t("Discard"), detail.filter(Boolean).join(" ")))
    await discardFromCheckout(connection, ticket, showLandingNote, new AbortController().signal);
}

export async function openWorktree(client: ApiClient, ticket: string): Promise<void> {
  const uri = vscode.Uri.file(await requireLocalWorktree(client, ticket));
  await vscode.commands.executeCommand("vscode.openFolder", uri, { forceNewWindow: true });
}

export async function openTerminal(client: ApiClient, ticket: string): Promise<void> {
  vscode.window.createTerminal({ name: shortId(ticket), cwd: await requireLocalWorktree(client, ticket) }).show();
}

async function requireLocalWorktree(client: ApiClient, ticket: string): Promise<string> {
  const { worktree, device } = await client.call("ticket", { ticket });
  if (!worktree) throw new UserError(t("This ticket has no worktree."));
  if (existsSync(worktree)) return worktree;
  if (device)
    throw new UserError(t("The worktree is on the device {0}. You can still review the ticket here.", device));
  throw new UserError(t("The worktree has been removed. To recreate it, choose Check Again or send a follow-up."));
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
  items.push({ id: "cache", label: t("The package cache"), description: formatByteSize(cache), picked: false });
  const picked = await vscode.window.showQuickPick(items, {
    title: t("Clean Up: {0} in use", formatByteSize(tickets.reduce((sum, { bytes }) => sum + bytes, cache))),
    placeHolder: t("Choose what to delete. An open ticket keeps its branch, and loses only files that git ignores."),
    canPickMany: true,
  });
  const ids = picked?.map(({ id }) => id) ?? [];
  await client.call("cleanUp", { tickets: ids.filter((id) => id !== "cache"), cache: ids.includes("cache") });
}
