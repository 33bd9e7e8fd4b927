import * as vscode from "vscode";
import * as z from "zod";
import { follow } from "../api/follow";
import { pictureWarning } from "../api/picture-warning";
import { describeIssues, parseOrRefuse } from "../domain/refusal";
import { MessageText } from "../domain/trigger";
import type { Outgoing } from "../host/connection";
import type { Connections } from "./connections";
import { inertLine } from "./inert";
import { t, words } from "./words";

const PATIENCE_MS = 60_000;

export function askForRequest(options: vscode.InputBoxOptions): Thenable<string | undefined> {
  return vscode.window.showInputBox({
    placeHolder: t("What should be done?"),
    ignoreFocusOut: true,
    validateInput(text): string | undefined {
      const { error } = MessageText.safeParse(text);
      return error && describeIssues(error);
    },
    ...options,
  });
}

/** A command has no place of its own for an answer, so if the Router starts no work, a message says why. */
export async function sendRequest(connections: Connections, message: Omit<Outgoing, "channel">): Promise<void> {
  const connection = await connections.current();
  const trigger = await connection.send({ ...message, channel: "editor" });
  const { id } = trigger;
  vscode.window.setStatusBarMessage(t("Superagent has your request ({0}).", id), 4000);
  const warning = await pictureWarning(connection, trigger, (names, model) => words.unseenPictures(names, model));
  if (warning) void vscode.window.showWarningMessage(inertLine(warning, 600));
  const answer = async (): Promise<void> => {
    const { evaluations, replies } = await follow(connection, id, {}, AbortSignal.timeout(PATIENCE_MS));
    const ignored = evaluations.find(({ action }) => action === "ignore");
    if (!ignored) return;
    await vscode.window.showInformationMessage(
      inertLine(replies[0]?.text ?? t("No work was started: {0}", ignored.reason), 600),
    );
  };
  answer().catch(() => undefined);
}

/** Each repository numbers its triggers from T1, so a button names the checkout too. */
export async function withdrawRequest(connections: Connections, trigger: unknown, root: unknown): Promise<void> {
  const connection = await connections.at(parseOrRefuse(z.string().optional(), root));
  const [id = ""] = await connection.call("withdraw", { trigger: parseOrRefuse(z.string(), trigger) });
  void vscode.window.showInformationMessage(t("Message {0} is withdrawn. No Worker will get it.", id));
}
