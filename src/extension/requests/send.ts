import * as vscode from "vscode";
import * as z from "zod";
import type { MessageToSend } from "../../client/connection";
import { followTrigger } from "../../client/follow";
import { getUnseenPictureWarning } from "../../client/text/picture-warning";
import { MessageText } from "../../domain/messages/trigger";
import { describeZodError, parseOrThrow } from "../../lib/errors";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import type { WindowConnections } from "../window/connections";

const ROUTING_TIMEOUT_MS = 60_000;

export function askForRequest(options: vscode.InputBoxOptions): Thenable<string | undefined> {
  return vscode.window.showInputBox({
    placeHolder: t("What should be done?"),
    ignoreFocusOut: true,
    validateInput(text): string | undefined {
      const { error } = MessageText.safeParse(text);
      return error && describeZodError(error);
    },
    ...options,
  });
}

/** A command has no place of its own for an answer, so if the Router starts no work, a message says why. */
export async function sendEditorRequest(
  connections: WindowConnections,
  message: Omit<MessageToSend, "channel">,
): Promise<void> {
  const connection = await connections.current();
  const trigger = await connection.send({ ...message, channel: "editor" });
  const { id } = trigger;
  vscode.window.setStatusBarMessage(t("Superagent received your request ({0}).", id), 4000);
  const warning = await getUnseenPictureWarning(connection, trigger, (names, model) =>
    words.unseenPictures(names, model),
  );
  if (warning) void vscode.window.showWarningMessage(sanitizeLine(warning, 600));
  const answer = async (): Promise<void> => {
    const { evaluations, replies } = await followTrigger(connection, id, {}, AbortSignal.timeout(ROUTING_TIMEOUT_MS));
    const ignored = evaluations.find(({ action }) => action === "ignore");
    if (!ignored) return;
    await vscode.window.showInformationMessage(
      sanitizeLine(replies[0]?.text ?? t("No work was started: {0}", ignored.reason), 600),
    );
  };
  answer().catch(() => undefined);
}

/** Each repository numbers its triggers from T1, so a button names the checkout too. */
export async function withdrawRequest(connections: WindowConnections, trigger: unknown, root: unknown): Promise<void> {
  const connection = await connections.switchTo(parseOrThrow(z.string().optional(), root));
  const [id = ""] = await connection.call("withdraw", { trigger: parseOrThrow(z.string(), trigger) });
  void vscode.window.showInformationMessage(t("Message {0} is withdrawn. No Worker will get it.", id));
}
