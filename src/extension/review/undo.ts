import * as vscode from "vscode";
import type { Connection } from "../../client/connection";
import { type LandingProgress, recoverCheckout, undoLastAction, type UndoOutcome } from "../../client/landing";
import { UNDO_PERIOD_DAYS } from "../../domain/merging/undo";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { joinParagraphs } from "../../lib/text";
import { confirmInDialog, showError, showInfo } from "../ui/dialogs";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";

export function showLandingNote(progress: LandingProgress): void {
  if (progress.kind === "note") showInfo(sanitizeLine(progress.text, 600));
}

/** Cleans up after a window that was reloaded or closed during a landing, and left the ticket's files behind. */
export function recoverInterruptedLanding(connection: Connection): vscode.Disposable {
  const disposed = new AbortController();
  recoverCheckout(connection, showLandingNote, disposed.signal).catch((error: unknown) => {
    if (!disposed.signal.aborted) showError(error);
  });
  return new vscode.Disposable(() => disposed.abort());
}

/** Asks first if the checkout would change, or if no `subject` is given and so the person has not seen the action. */
export async function confirmAndUndo(connection: Connection, subject: string | undefined): Promise<void> {
  const signal = new AbortController().signal;
  await recoverCheckout(connection, showLandingNote, signal);
  const latest = await connection.call("undoable", { subject });
  if (!latest)
    throw new UserError(
      t(
        "There is nothing to undo. Merge, Discard, Go Back to This and Forget can be undone for {0} days.",
        UNDO_PERIOD_DAYS,
      ),
    );
  const { action } = latest;
  if (action.kind === "landing" || action.kind === "rollback" || subject === undefined) {
    const effect = action.kind === "landing" && describeUndoEffect(action.branch);
    const detail = joinParagraphs(words.undoableAction(latest), effect);
    if (!(await confirmInDialog(t("Undo this?"), t("Undo"), detail))) return;
  }
  const outcome = await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: t("Undo") }, () =>
    undoLastAction(connection, { subject: latest.subject, id: latest.id }, showLandingNote, signal),
  );
  const text = describeReversal(outcome);
  if (text) showInfo(sanitizeLine(text, 600));
}

function describeUndoEffect(branch: string | undefined): string {
  const effect =
    branch === undefined
      ? t("The ticket's changes will be taken out of your working tree.")
      : t("The ticket's commit will be removed from {0}, or reverted if it is pushed or has later commits.", branch);
  return `${effect} ${t("The ticket will be reopened.")}`;
}

function describeReversal(outcome: UndoOutcome): string | undefined {
  if (!("undone" in outcome) || !outcome.reversal || !("branch" in outcome.reversal)) return undefined;
  const { how, branch, commit } = outcome.reversal;
  const ticket = shortId(outcome.undone.subject);
  return how === "reset"
    ? t("Ticket {0} is open again, and {1} is back at {2}.", ticket, branch, commit.slice(0, 8))
    : t("Ticket {0} is open again. The commit {2} reverts it on {1}.", ticket, branch, commit.slice(0, 8));
}
