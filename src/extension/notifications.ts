import * as vscode from "vscode";
import type { Client } from "../api/table";
import { type Need, needId } from "../domain/need";
import type { Reply } from "../domain/reply";
import { inertLine } from "./inert";
import { toLog, watch } from "./watch";

/** More than this many at once make a single notification. */
const BURST = 3;

/**
 * Delivers the editor's replies from the outbox, unless a chat response is streaming them.
 * Only a window with the focus takes them, so that they appear where the person is.
 */
export function watchNotifications(
  client: Client,
  streamingThreads: Set<string>,
  log: vscode.LogOutputChannel,
): vscode.Disposable {
  let toldOfModel: string | undefined;
  let toldOfDay = false;
  const watcher = watch(client, { alert: toLog(log) }, async () => {
    if (!vscode.window.state.focused) return;
    const { needs } = await client.call("status", {});
    const day = needs.find(({ id }) => id === needId.dayBudget);
    if (day && !toldOfDay) void offerChoices(`Superagent: ${day.text}`, day);
    toldOfDay = day !== undefined;
    const model = needs.find(({ kind }) => kind === "model")?.text;
    if (model && model !== toldOfModel)
      void offerSetUp(client, model).catch((error: unknown) => log.error(String(error)));
    toldOfModel = model;

    const waiting = (await client.call("undelivered", { channel: "editor" })).filter(
      ({ thread }) => !streamingThreads.has(thread),
    );
    if (waiting.length === 0) return;
    const news = new Map<string, { reply: Reply; text: string }>();
    const open = (await client.call("status", {})).needs;
    for (const reply of await client.call("take", { replies: waiting.map(({ id }) => id) })) {
      if (reply.kind === "ack" || reply.kind === "progress") continue;
      if (reply.need && !open.some(({ id }) => id === reply.need)) continue;
      const ticket = reply.ticket === null ? undefined : await client.call("ticket", { ticket: reply.ticket });
      if (reply.kind === "notice" && ticket?.status === "stopped") continue;
      const text = ticket
        ? `${inertLine(ticket.title, 60)}: ${inertLine(reply.text, 400)}`
        : inertLine(reply.text, 600);
      news.set(text, { reply, text });
    }
    if (news.size > BURST) void notify(`Superagent has ${news.size} new replies.`, null);
    else {
      for (const { reply, text } of news.values()) {
        // A command is approved where all of it can be read.
        const need = open.find(({ id, command }) => id === reply.need && command === undefined);
        void (need ? offerChoices(text, need) : notify(text, reply.ticket));
      }
    }
  });
  return vscode.Disposable.from(
    watcher,
    vscode.window.onDidChangeWindowState(() => watcher.refresh()),
  );
}

async function notify(text: string, ticket: string | null): Promise<void> {
  if (!(await vscode.window.showInformationMessage(text, ticket ? "Show Ticket" : "Show Board"))) return;
  await (ticket
    ? vscode.commands.executeCommand("superagent.showTicket", ticket)
    : vscode.commands.executeCommand("superagent.board.focus"));
}

async function offerChoices(text: string, { id, choices = [] }: Need): Promise<void> {
  const picked = await vscode.window.showWarningMessage(
    text,
    ...choices.map((choice) => ({ title: choice.label, ...choice })),
  );
  if (picked) await vscode.commands.executeCommand("superagent.choose", { need: id, choice: picked.id });
}

async function offerSetUp(client: Client, problem: string): Promise<void> {
  const choice = await vscode.window.showWarningMessage(
    `Superagent's work is waiting. ${inertLine(problem, 600)}`,
    "Set Up Model",
    "Try Again",
  );
  if (choice === "Set Up Model") await vscode.commands.executeCommand("superagent.setUpModel");
  if (choice === "Try Again") await client.call("retry", {});
}
