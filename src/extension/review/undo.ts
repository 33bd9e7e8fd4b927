import * as vscode from "vscode";
import type { Connection } from "../../client/connection";
import { type LandingProgress, recoverCheckout, undoLastAction, type UndoOutcome } from "../../client/landing";
import { UNDO_PERIOD_DAYS } from "../../domain/merging/undo";
import { shortId } from "../../domain/tickets/ticket";
import { getErrorMessage, UserError } from "../../lib/errors";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";

export function showLandingNote(progress: LandingProgress): void {
  if (progress.kind === "note") void vscode.window.showInformationMessage(sanitizeLine(progress.text, 600));
}

/** A window that is reloaded or closed during a landing leaves the ticket's files in the checkout. */
export function recoverInterruptedLanding(connection: Connection): vscode.Disposable {
  const disposed = new AbortController();
  recoverCheckout(connection, showLandingNote, disposed.signal).catch((error: unknown) => {
    if (!disposed.signal.aborted) void vscode.window.showErrorMessage(sanitizeLine(getErrorMessage(error), 600));
  });
  return new vscode.Disposable(() => disposed.abort());
}

/** It asks first if the checkout is to change, or if no button has said what would be undone. */
export async function confirmAndUndo(connection: Connection, subject: string | undefined): Promise<void> {
  const signal = new AbortController().signal;
  await recoverCheckout(connection, showLandingNote, signal);
  const latest = await connection.call("undoable", { subject });
  if (!latest)
    throw new UserError(
      t(
        "There is nothing to undo. For {0} days, you can undo merging or discarding a ticket, going back to an earlier result, and forgetting a note.",
        UNDO_PERIOD_DAYS,
      ),
    );
  const { action } = latest;
  const changesCheckout = action.kind === "landing" || action.kind === "rollback";
  if (changesCheckout || subject === undefined) {
    const effect =
      action.kind !== "landing"
        ? ""
        : action.branch === undefined
          ? t("The ticket's changes will be taken out of your working tree, and the ticket will be reopened.")
          : t(
              "The ticket's commit will be removed from {0}, or reverted if it is pushed or has later commits on top. The ticket will be reopened.",
              action.branch,
            );
    const detail = `${words.undoableAction(latest)}\n\n${effect}`.trim();
    if (!(await vscode.window.showWarningMessage(t("Undo this?"), { modal: true, detail }, t("Undo")))) return;
  }
  const outcome = await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: t("Undo") }, () =>
    undoLastAction(connection, { subject: latest.subject, id: latest.id }, showLandingNote, signal),
  );
  const text = describeReversal(outcome);
  if (text) void vscode.window.showInformationMessage(sanitizeLine(text, 600));
}

function describeReversal(outcome: UndoOutcome): string | undefined {
  if (!("undone" in outcome) || !outcome.reversal || !("branch" in outcome.reversal)) return undefined;
  const { how, branch, commit } = outcome.reversal;
  const ticket = shortId(outcome.undone.subject);
  return how === "reset"
    ? t("Ticket {0} is open again, and {1} is back at {2}.", ticket, branch, commit.slice(0, 8))
    : t("Ticket {0} is open again. The commit {2} reverts it on {1}.", ticket, branch, commit.slice(0, 8));
}
