import * as vscode from "vscode";
import { systemClock } from "../../adapters/clock";
import type { Connection } from "../../client/connection";
import { markdownToPlainText } from "../../client/text/plain-text";
import type { NeedRow } from "../../domain/tickets/overview";
import { getErrorMessage } from "../../lib/errors";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import { alertToLog, watchChanges } from "../window/watch";

/** What comes within this time of the first, or within the quiet after a notification, is told together. */
const GATHER_MS = 1500;
const QUIET_MS = 10_000;

type NotificationActions = Record<string, () => unknown>;

/**
 * Tells of what has come to need a person, unless a chat response is streaming it. Only a window with the focus takes
 * the replies from the outbox, so that the notification appears once, and where the person is.
 */
export function notifyOfNeeds(
  client: Connection,
  streamingThreads: Set<string>,
  log: vscode.LogOutputChannel,
): vscode.Disposable {
  const disposed = new AbortController();
  const pause = (ms: number): Promise<void> => systemClock.sleep(ms, disposed.signal);
  const waiting = async (): Promise<number[]> =>
    (await client.call("undelivered", { channel: "editor" })).flatMap(({ id, thread }) =>
      streamingThreads.has(thread) ? [] : id,
    );
  const tell = (needs: NeedRow[]): void =>
    void showNotification(client, needs).catch((error: unknown) =>
      vscode.window.showErrorMessage(sanitizeLine(getErrorMessage(error), 600)),
    );
  const toldTriggers = new Set<string>();
  let toldOf: string | undefined;

  const watcher = watchChanges(client, { alert: alertToLog(log) }, async () => {
    if (!vscode.window.state.focused) return;
    const { holdUp } = await client.call("status", {});
    if (holdUp && holdUp.text !== toldOf) tell([holdUp]);
    toldOf = holdUp?.text;

    if ((await waiting()).length === 0) return;
    await pause(GATHER_MS);
    if (disposed.signal.aborted) return;
    const taken = await client.call("take", { replies: await waiting() });
    const said = taken.filter(({ kind }) => kind !== "ack" && kind !== "progress");
    const news = (said.length === 0 ? [] : (await client.call("needs", {})).rows).filter(
      ({ id, ticket = null, kind, trigger = "" }) =>
        kind === "setUp"
          ? said.some(({ need }) => need === id)
          : (ticket !== null || (kind === "routing" && !toldTriggers.has(trigger))) &&
            said.some((reply) => reply.ticket === ticket),
    );
    if (news.length === 0) return;
    for (const { trigger } of news) if (trigger) toldTriggers.add(trigger);
    tell(news);
    await pause(QUIET_MS);
  });
  return vscode.Disposable.from(
    watcher,
    vscode.window.onDidChangeWindowState(() => watcher.refresh()),
    { dispose: () => disposed.abort() },
  );
}

async function showNotification(client: Connection, needs: NeedRow[]): Promise<void> {
  const [need] = needs;
  const single = needs.length === 1 && need;
  const text = single ? describeNeed(need) : t("{0} things need you.", needs.length);
  const actions = single
    ? getActions(client, need)
    : { [t("Show Board")]: commandAction("showBoard", client.paths.checkout.root) };
  const calm = needs.every(
    ({ kind, evidence }) => kind === "answer" || (kind === "review" && evidence?.label !== "failing"),
  );
  const show = calm ? vscode.window.showInformationMessage : vscode.window.showWarningMessage;
  const picked = await show(text, ...Object.keys(actions));
  if (picked) await actions[picked]?.();
}

function describeNeed(need: NeedRow): string {
  const { kind, title, evidence, changedFiles } = need;
  const isMarkdown = kind === "answer" || kind === "review" || need.permission?.kind === "plan";
  const text = sanitizeLine(isMarkdown ? markdownToPlainText(need.text) : words.question(need), 500);
  if (kind === "model") return `${t("Superagent's work is waiting.")} ${text}`;
  const label = evidence && changedFiles ? ` (${[words.label(evidence), ...words.warnings(evidence)].join(". ")})` : "";
  return `${sanitizeLine(title ?? "Superagent", 60)}${label}: ${text}`;
}

function getActions(client: Connection, need: NeedRow): NotificationActions {
  const { id, kind, ticket, choices, permission, changedFiles } = need;
  if (kind === "model")
    return { [t("Set Up Model")]: commandAction("setUpModel"), [t("Try Again")]: () => client.call("retry", {}) };
  // A command, a plan, a finding or a stranger's message is approved where all of it can be read.
  if (choices && !need.sender && !need.found && (!permission || permission.kind === "hosts" || kind === "setUp"))
    return Object.fromEntries(
      choices.map((one) => [words.choice(need, one), () => client.call("choose", { need: id, choice: one.id })]),
    );
  if (!ticket) return { [t("Show Board")]: commandAction("showBoard", client.paths.checkout.root) };
  return {
    ...(changedFiles ? { [t("Review")]: commandAction("reviewTicket", ticket) } : {}),
    [t("Show Ticket")]: commandAction("showTicket", ticket),
  };
}

function commandAction(name: string, argument?: string): () => unknown {
  return () => vscode.commands.executeCommand(`superagent.${name}`, argument);
}
