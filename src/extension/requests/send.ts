import * as vscode from "vscode";
import * as z from "zod";
import type { Connection } from "../../client/connection";
import { followTrigger } from "../../client/follow";
import { getUnseenPictureWarning } from "../../client/text/picture-warning";
import type { Upload } from "../../domain/messages/attachment";
import { MessageText } from "../../domain/messages/trigger";
import { parseOrThrow } from "../../lib/errors";
import { showInfo, showInStatusBar, showWarning, validateWith } from "../ui/dialogs";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import type { Connections } from "../window/connections";

const ROUTING_TIMEOUT_MS = 60_000;

export function askForRequest(options: vscode.InputBoxOptions): Thenable<string | undefined> {
  const defaults = { placeHolder: t("What should be done?"), ignoreFocusOut: true };
  return vscode.window.showInputBox({ ...defaults, validateInput: validateWith(MessageText), ...options });
}

export async function sendEditorRequest(connection: Connection, text: string, uploads?: Upload[]): Promise<void> {
  const trigger = await connection.send({ channel: "editor", text, uploads });
  showInStatusBar(t("Superagent received your request ({0}).", trigger.id));
  const warning = await getUnseenPictureWarning(connection, trigger, words.unseenPictures);
  if (warning) showWarning(sanitizeLine(warning, 600));
  explainIfIgnored(connection, trigger.id).catch(() => undefined);
}

/** A command has nowhere to show a reply, so if the Router starts no work, a notification says why. */
async function explainIfIgnored(connection: Connection, trigger: string): Promise<void> {
  const timeout = AbortSignal.timeout(ROUTING_TIMEOUT_MS);
  const { evaluations, replies } = await followTrigger(connection, trigger, {}, timeout);
  const ignored = evaluations.find(({ action }) => action === "ignore");
  if (ignored) showInfo(sanitizeLine(replies[0]?.text ?? t("No work was started: {0}", ignored.reason), 600));
}

/** Each repository numbers its triggers from T1, so a button names the checkout too. */
export async function withdrawRequest(connections: Connections, trigger: unknown, root: unknown): Promise<void> {
  const connection = await connections.switchTo(parseOrThrow(z.string().optional(), root));
  const [id = ""] = await connection.call("withdraw", { trigger: parseOrThrow(z.string(), trigger) });
  showInfo(t("Message {0} is withdrawn. No Worker will get it.", id));
}
