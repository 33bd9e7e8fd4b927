import * as vscode from "vscode";
import { messageOf, Refusal } from "../domain/refusal";
import { shortId } from "../domain/ticket";
import { KEEP_DAYS } from "../domain/undo";
import type { Connection } from "../host/connection";
import { type Progress, recover, undo, type Undone } from "../host/land";
import { inertLine } from "./inert";
import { t, words } from "./words";

export function showNote(progress: Progress): void {
  if (progress.kind === "note") void vscode.window.showInformationMessage(inertLine(progress.text, 600));
}

/** A window that is reloaded or closed during a landing leaves the ticket's files in the checkout. */
export function recoverAtStart(connection: Connection): vscode.Disposable {
  const disposed = new AbortController();
  recover(connection, showNote, disposed.signal).catch((error: unknown) => {
    if (!disposed.signal.aborted) void vscode.window.showErrorMessage(inertLine(messageOf(error), 600));
  });
  return new vscode.Disposable(() => disposed.abort());
}

/** It asks first if the checkout is to change, or if no button has said what would be undone. */
export async function undoAction(connection: Connection, subject: string | undefined): Promise<void> {
  const signal = new AbortController().signal;
  await recover(connection, showNote, signal);
  const latest = await connection.call("undoable", { subject });
  if (!latest)
    throw new Refusal(
      t(
        "There is nothing to undo. A landing, a discard, Go Back to This and Forget can be undone for {0} days.",
        KEEP_DAYS,
      ),
    );
  const { action } = latest;
  const changesCheckout = action.kind === "landing" || action.kind === "rollback";
  if (changesCheckout || subject === undefined) {
    const effect =
      action.kind !== "landing"
        ? ""
        : action.branch === undefined
          ? t("Its changes are taken out of your working tree, and the ticket is open again.")
          : t(
              "Its commit is taken off {0}, or reverted if it has been built on or pushed. The ticket is open again.",
              action.branch,
            );
    const detail = `${words.action(latest)}\n\n${effect}`.trim();
    if (!(await vscode.window.showWarningMessage(t("Undo this?"), { modal: true, detail }, t("Undo")))) return;
  }
  const outcome = await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: t("Undo") }, () =>
    undo(connection, { subject: latest.subject, id: latest.id }, showNote, signal),
  );
  const text = describeReversal(outcome);
  if (text) void vscode.window.showInformationMessage(inertLine(text, 600));
}

function describeReversal(outcome: Undone): string | undefined {
  if (!("undone" in outcome) || !outcome.reversal || !("branch" in outcome.reversal)) return undefined;
  const { how, branch, commit } = outcome.reversal;
  const ticket = shortId(outcome.undone.subject);
  return how === "reset"
    ? t("Ticket {0} is open again, and {1} is back at {2}.", ticket, branch, commit.slice(0, 8))
    : t("Ticket {0} is open again. The commit {2} reverts it on {1}.", ticket, branch, commit.slice(0, 8));
}
