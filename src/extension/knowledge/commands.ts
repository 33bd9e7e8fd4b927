import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import * as vscode from "vscode";
import * as z from "zod";
import type { ApiClient, MethodInput, MethodOutput } from "../../api/methods";
import { exportStore } from "../../client/export";
import { NoteText } from "../../domain/knowledge/note";
import { SpecialistName, SPECIALISTS_FOLDER } from "../../domain/knowledge/specialist";
import { shortId } from "../../domain/tickets/ticket";
import { getErrorMessage, parseOrThrow } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import { confirmInDialog, openAsDocument, showInfo, showInStatusBar, validateWith, withProgress } from "../ui/dialogs";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";

interface HistoryItem extends vscode.QuickPickItem {
  ticket?: string;
  thread?: string;
}

/** Searches as the person types. Resolves to a ticket, or to the thread of a message that started no ticket. */
function pickFromHistory(client: ApiClient, title: string): Promise<HistoryItem | undefined> {
  const picker = vscode.window.createQuickPick<HistoryItem>();
  picker.title = title;
  picker.placeholder = t("Type words from a ticket or a message");
  const toErrorItems = (error: unknown): HistoryItem[] => [{ label: sanitizeLine(getErrorMessage(error), 200) }];
  picker.onDidChangeValue(async (query) => {
    const found = query.trim() ? await client.call("recall", { query }).then(toHistoryItems, toErrorItems) : [];
    // The search also matches word stems and results, so the picker's own filter must not hide any item.
    if (picker.value === query) picker.items = found.map((item) => ({ ...item, alwaysShow: true }));
  });
  return new Promise((resolve) => {
    picker.onDidAccept(() => {
      resolve(picker.selectedItems[0]);
      picker.hide();
    });
    picker.onDidHide(() => {
      resolve(undefined);
      picker.dispose();
    });
    picker.show();
  });
}

function toHistoryItems({ tickets, triggers }: MethodOutput<"recall">): HistoryItem[] {
  const toDay = (at: string): string => new Date(at).toLocaleDateString(vscode.env.language, { dateStyle: "medium" });
  return [
    ...tickets.map(({ id, title, status, at, digest = "" }) => ({
      ticket: id,
      label: `$(issues) ${sanitizeLine(title, 80)}`,
      description: `${words.status({ status })} · ${toDay(at)}`,
      detail: sanitizeLine(digest, 200),
    })),
    ...triggers.map(({ id, thread, tickets: ticketIds, text, from, at }) => ({
      ticket: ticketIds?.[0],
      thread,
      label: `$(comment) ${sanitizeLine(text, 80)}`,
      description: `${id} · ${sanitizeLine(from, 40)} · ${toDay(at)}`,
    })),
  ];
}

export async function searchAndShowHistory(client: ApiClient): Promise<void> {
  const { ticket, thread } = (await pickFromHistory(client, t("Search History"))) ?? {};
  if (ticket) return vscode.commands.executeCommand("superagent.showTicket", ticket);
  if (!thread) return;
  const { triggers } = await client.call("recall", { id: thread });
  const content = [thread, ...triggers.map(({ id, at, from, text }) => `${id}  ${at}  ${from}\n${text}`)].join("\n\n");
  await openAsDocument(content);
}

export async function askToEraseThread(client: ApiClient, given: unknown): Promise<void> {
  if (given !== undefined) return confirmAndErase(client, { thread: parseOrThrow(z.string(), given) });
  const { thread: picked, ticket } = (await pickFromHistory(client, t("Erase Thread"))) ?? {};
  const thread = picked ?? (ticket && (await client.call("ticket", { ticket })).threads[0]);
  if (thread) await confirmAndErase(client, { thread });
}

export async function confirmAndErase(client: ApiClient, subject: MethodInput<"erase">): Promise<void> {
  const { triggers, titles, texts, heirs, offline } = await client.call("erasure", subject);
  const detail = [
    t("Messages, with their replies and attachments: {0}", triggers.length),
    ...titles.map((title) => t('The ticket "{0}", with its session, worktree and branch', toOneLine(title, 80))),
    ...texts.map((text) => t('The note "{0}"', toOneLine(text, 80))),
    "",
    ...heirs.map((id) => t("Ticket {0} builds on this, and keeps the content that it took over.", shortId(id))),
    ...offline.map((device) => t("The device {0} is offline. It will delete its files when it next connects.", device)),
    t("Anything already merged, pushed or posted is not erased."),
  ].join("\n");
  if (await confirmInDialog(t("Erase this permanently? You cannot undo it."), t("Erase"), detail))
    await withProgress(t("Erasing…"), () => client.call("erase", subject));
}

export async function askToExport(client: ApiClient): Promise<void> {
  const defaultUri = vscode.Uri.file(homedir());
  const options = { canSelectFolders: true, canSelectFiles: false, openLabel: t("Export Here"), defaultUri };
  const [parent] = (await vscode.window.showOpenDialog(options)) ?? [];
  if (!parent) return;
  const folder = join(parent.fsPath, `superagent-${new Date().toISOString().slice(0, 19).replaceAll(":", "")}`);
  await withProgress(t("Exporting…"), () => exportStore(client, folder));
  showInfo(t("Exported to {0}.", sanitizeLine(folder, 300)));
}

export async function askToRemember(client: ApiClient, given: unknown): Promise<void> {
  const placeHolder = t("A note for the Router and every Worker");
  const options = { title: t("Remember"), placeHolder, validateInput: validateWith(NoteText) };
  const text = typeof given === "string" ? given : await vscode.window.showInputBox(options);
  if (text !== undefined) showInStatusBar(t("Saved as note {0}.", (await client.call("remember", { text })).id));
}

/** Opens the specialist's file, and first creates it from a template if it does not exist. */
export async function askToAddSpecialist(root: string): Promise<void> {
  const typed = await vscode.window.showInputBox({
    title: t("Add a Specialist"),
    prompt: t("The specialist's name, such as database or docs"),
    validateInput: validateWith(SpecialistName),
  });
  if (typed === undefined) return;
  const name = SpecialistName.parse(typed);
  const file = vscode.Uri.file(join(root, SPECIALISTS_FOLDER, `${name}.md`));
  const whenHint = t("When should the Router choose this specialist? Say so in one sentence.");
  const modelHint = t("Optional: the model that this specialist uses.");
  const template = `---\nname: ${name}\n# ${whenHint}\nwhen:\n# ${modelHint}\nmodel:\n---\n\n${t("Write its rules here.")}\n`;
  if (!existsSync(file.fsPath)) await vscode.workspace.fs.writeFile(file, Buffer.from(template));
  await vscode.window.showTextDocument(file);
}
