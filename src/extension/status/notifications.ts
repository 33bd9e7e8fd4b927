import * as vscode from "vscode";
import { systemClock } from "../../adapters/clock";
import type { Connection } from "../../client/connection";
import { type AnnouncedNeed, summariseNeeds } from "../../client/text/need-summary";
import type { Reply } from "../../domain/replies/reply";
import type { NeedChoice } from "../../domain/tickets/need";
import { showError } from "../ui/dialogs";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import { waitForWindow } from "../window/presence";
import { watchChanges } from "../window/watch";

/** Needs that arrive within this time of the first one share a notification. */
const BATCH_MS = 1500;
/** After a notification, further needs wait this long, and then share the next one. */
const QUIET_MS = 10_000;

/** What each button does, by its label. */
type NotificationActions = Record<string, () => unknown>;

/**
 * Shows a notification for new needs, unless a chat response is already streaming them. Only the focused window takes
 * the replies from the outbox, so that each notification appears once, and where the person is looking.
 */
export function notifyOfNeeds(client: Connection, streamingThreads: Set<string>): vscode.Disposable {
  const disposed = new AbortController();
  const notify = (needs: AnnouncedNeed[]): void => void showNotification(client, needs).catch(showError);
  const listWaitingReplies = async (): Promise<number[]> => {
    const replies = await client.call("undelivered", { channel: "editor" });
    return replies.filter(({ thread }) => !streamingThreads.has(thread)).map(({ id }) => id);
  };
  /** A need's id can be used again, so each is noted with the time at which it arose. */
  const notified = new Set<string>();
  let lastHoldUp: string | undefined;

  const watcher = watchChanges(client, async () => {
    if (!vscode.window.state.focused) return;
    const { holdUp } = await client.call("status", {});
    if (holdUp && holdUp.text !== lastHoldUp) notify([holdUp]);
    lastHoldUp = holdUp?.text;

    if ((await listWaitingReplies()).length === 0) return;
    await systemClock.sleep(BATCH_MS, disposed.signal);
    // A window that has gone still counts as focused, and must leave the replies to the next one.
    await waitForWindow();
    if (disposed.signal.aborted) return;
    const taken = await client.call("take", { replies: await listWaitingReplies() });
    const replies = taken.filter(({ kind }) => kind !== "ack" && kind !== "progress");
    if (replies.length === 0) return;
    const { items, rows } = await client.call("inbox", { tickets: replies.flatMap(({ ticket }) => ticket ?? []) });
    const newNeeds = items
      .flatMap((item, index) => (rows[index] ? { ...rows[index], ...item } : []))
      .filter((need) => !notified.has(`${need.id} ${need.at}`) && replies.some((reply) => isAnnouncedBy(reply, need)));
    if (newNeeds.length === 0) return;
    for (const { id, at } of newNeeds) notified.add(`${id} ${at}`);
    notify(newNeeds);
    await systemClock.sleep(QUIET_MS, disposed.signal);
  });
  return vscode.Disposable.from(
    watcher,
    vscode.window.onDidChangeWindowState(() => watcher.refresh()),
    { dispose: () => disposed.abort() },
  );
}

function isAnnouncedBy(reply: Reply, { id, kind, ticket, needs = [] }: AnnouncedNeed): boolean {
  if (kind === "setUp") return reply.need === id;
  if (ticket !== undefined) return needs.some((need) => need.ticket === reply.ticket);
  return reply.ticket === null && kind === "routing";
}

async function showNotification(client: Connection, needs: AnnouncedNeed[]): Promise<void> {
  const need = needs.length === 1 ? needs[0] : undefined;
  const text = sanitizeLine(summariseNeeds(needs, t), 1000);
  const actions = need ? getActions(client, need) : getInboxAction(client);
  const isRoutine = needs.every(
    ({ kind, evidence }) => kind === "answer" || (kind === "review" && evidence?.label !== "failing"),
  );
  const show = isRoutine ? vscode.window.showInformationMessage : vscode.window.showWarningMessage;
  const picked = await show(text, ...Object.keys(actions));
  if (picked) await actions[picked]?.();
}

function getActions(client: Connection, need: AnnouncedNeed): NotificationActions {
  const { id, kind, ticket, choices, permission, changedFiles, needs = [] } = need;
  const others = needs.slice(1).map((other) => other.id);
  if (kind === "model")
    return { [t("Set Up Model")]: commandAction("setUpModel"), [t("Try Again")]: () => client.call("retry", {}) };
  // A command, a plan, a finding or an unknown sender's message is approved only on the board, which shows all of it.
  if (choices && !need.sender && !need.found && (!permission || permission.kind === "hosts" || kind === "setUp")) {
    const choose = (choice: NeedChoice) => () => client.call("choose", { need: id, choice, others });
    return Object.fromEntries(choices.map((choice) => [words.choice(need, choice), choose(choice.id)]));
  }
  if (!ticket || others.length > 0) return getInboxAction(client, id);
  return {
    ...(changedFiles ? { [t("Review")]: commandAction("reviewTicket", ticket) } : {}),
    [t("Show Ticket")]: commandAction("showTicket", ticket),
    ...getInboxAction(client, id),
  };
}

function getInboxAction({ paths }: Connection, item?: string): NotificationActions {
  return { [t("Open Inbox")]: commandAction("showInbox", paths.checkout.root, item) };
}

function commandAction(name: string, ...args: (string | undefined)[]): () => unknown {
  return () => vscode.commands.executeCommand(`superagent.${name}`, ...args);
}
