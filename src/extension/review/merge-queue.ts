import * as vscode from "vscode";
import type { Connection } from "../../client/connection";
import {
  landQueuedBatches,
  type QueueingOutcome,
  queueLandings,
  type QueueObserver,
  type ShownResult,
} from "../../client/merge-queue";
import { listWaitingResults } from "../../client/ready-results";
import type { CheckedBatch } from "../../domain/merging/queue";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { setContextKey, showError, showInfo, showInStatusBar } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { outputLog } from "../ui/output-log";
import { sanitizeLine } from "../ui/sanitize";
import type { ReviewComments } from "./comments";

const MAX_NOTICE_CHARACTERS = 1000;

/** Lands the checkout's batches while the window is open. A ticket that cannot land returns to the inbox. */
export function landQueueInBackground(connection: Connection): vscode.Disposable {
  const disposed = new AbortController();
  let batchNotes: string[] | undefined;
  const observer: QueueObserver = {
    report(progress): void {
      if (progress.kind !== "note") return;
      outputLog.info(progress.text);
      if (batchNotes) batchNotes.push(progress.text);
      else showInfo(sanitizeLine(progress.text, MAX_NOTICE_CHARACTERS));
    },
    onProblem: (message) => outputLog.error(message),
    onBatch(batch, landing): void {
      const notes: string[] = (batchNotes = []);
      const title = t("Merging queued tickets into {0}", sanitizeLine(batch.branch, 80));
      void vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, () => landing);
      void landing.then((hasLanded) => {
        batchNotes = undefined;
        return announceBatch(batch, hasLanded, notes);
      });
    },
  };
  void landQueuedBatches(connection, observer, disposed.signal);
  return new vscode.Disposable(() => disposed.abort());
}

/** What a rule has landed is told in the rules' digest. Notes are always shown, since they may be about the person's files. */
async function announceBatch({ steps, branch }: CheckedBatch, hasLanded: boolean, notes: string[]): Promise<void> {
  const asked = steps.filter(({ rule }) => rule === undefined).map(({ ticket }) => shortId(ticket));
  const isAnnounced = hasLanded && asked.length > 0;
  const outcome =
    asked.length === 1
      ? t("Ticket {0} is merged into {1}.", asked.join(), branch)
      : t("{0} tickets are merged into {1}.", asked.length, branch);
  const text = (isAnnounced ? [outcome, ...notes] : notes).join(" ");
  if (text) showInfo(sanitizeLine(text, MAX_NOTICE_CHARACTERS));
  if (isAnnounced) await setContextKey("hasLanded", true);
}

/** A ticket with comments that are not sent yet is refused, since its landing would leave them unread. */
export async function queueUnlessCommented(
  connection: Connection,
  results: ShownResult[],
  comments: ReviewComments,
  options?: { immediately: boolean },
): Promise<QueueingOutcome> {
  const commented = results.filter(({ ticket }) => comments.hasUnsent(ticket));
  const others = results.filter((result) => !commented.includes(result));
  const { queued, refused } = await queueLandings(connection, others, options);
  const reason = t("You have comments on this ticket that are not sent yet. Send or delete them first.");
  return { queued, refused: [...commented.map(({ ticket }) => ({ ticket, reason })), ...refused] };
}

export async function askToMergeReady(connection: Connection, comments: ReviewComments): Promise<void> {
  const waiting = await listWaitingResults(connection);
  const items = waiting
    .filter(({ skipped }) => !skipped)
    .map(({ ticket, result }) => ({
      label: sanitizeLine(ticket.title, 80),
      description: shortId(ticket.id),
      picked: true,
      shown: { ticket: ticket.id, commit: result.evidence.commit },
    }));
  const rule = t(
    "Ready means yours, verified, for this branch, with no pull request and no objection from the Reviewer.",
  );
  if (items.length === 0) throw new UserError(`${t("No result is ready to merge.")} ${rule}`);
  const title = t("Merge Ready Results: {0} of {1}", items.length, waiting.length);
  const picked = await vscode.window.showQuickPick(items, { title, placeHolder: rule, canPickMany: true });
  if (!picked?.length) return;
  const results = picked.map(({ shown }) => shown);
  const { queued, refused } = await queueUnlessCommented(connection, results, comments, { immediately: true });
  if (queued.length > 0) showInStatusBar(t("Added to the merge queue: {0}", queued.length));
  const reasons = refused.map(({ ticket, reason }) => `${shortId(ticket)}: ${reason}`);
  if (reasons.length > 0) showError(t("Not queued: {0}", reasons.join(" ")), MAX_NOTICE_CHARACTERS);
}
