import { basename } from "node:path";
import * as vscode from "vscode";
import type { BoardRequest } from "../../api/board";
import type { ApiClient } from "../../api/methods";
import { findLineInPatch } from "../../domain/review/patch-lines";
import { type FileListing, listFiles, listWorstFirst } from "../../domain/review/summary";
import { shortId } from "../../domain/tickets/ticket";
import type { ChangedFile } from "../../domain/tickets/worktree";
import type { TicketResult } from "../../domain/verification/evidence";
import { UserError } from "../../lib/errors";
import { setContextKey } from "../ui/dialogs";
import { t, words } from "../ui/l10n";
import { logError } from "../ui/output-log";
import { sanitizeLine } from "../ui/sanitize";
import type { Connections } from "../window/connections";
import { toReviewUri } from "./uri";

type ReviewTarget = Omit<Extract<BoardRequest, { kind: "review" }>, "kind">;

/** The diff of a result against its base, or against what the earlier result `since` had changed. */
interface ResultDiff extends FileListing {
  client: ApiClient;
  result: TicketResult;
  since?: number;
}

/** Opens the diff of a result. By default that is the latest result, with all but its generated files. */
export async function openReview(
  connections: Connections,
  target: ReviewTarget,
  onTitle?: (title: string) => void,
): Promise<void> {
  const client = await connections.findByTicket(target.ticket);
  const { id: ticket, title } = await client.call("ticket", { ticket: target.ticket });
  const results = await client.call("results", { ticket });
  const result = target.result === undefined ? results.at(-1) : results.findLast(({ id }) => id === target.result);
  if (!result?.files.length) throw new UserError(t("This ticket has no result with changes to review."));
  const changes = target.since === undefined ? null : await client.call("changesSinceSeen", { ticket });
  if (changes && changes.result !== result.id) throw new UserError(t("Not the latest result"));
  const diff: ResultDiff = { ...(changes ?? listFiles(result.files)), client, result };
  await setContextKey("hasReviewed", true);
  const shortTitle = sanitizeLine(title, 60);
  onTitle?.(shortTitle);
  if (target.path === undefined || !(await openFile(diff, target.path, target.line)))
    await openAllFiles(diff, shortTitle, target.unfolded);
  await client.call("markSeen", { ticket, result: result.id }).catch(logError);
}

/** A finding can be about a file that has not changed, which then opens alone. Returns false if there is no such file. */
async function openFile(diff: ResultDiff, path: string, line: number | undefined): Promise<boolean> {
  const { client, result, files, folded } = diff;
  const file = [...files, ...folded].find((changed) => [changed.path, changed.renamedFrom].includes(path));
  const position = line === undefined ? undefined : new vscode.Position(Math.max(line - 1, 0), 0);
  const options = { selection: position && new vscode.Range(position, position) };
  if (!file) {
    const query = { ticket: result.ticket, result: result.id, side: "result" } as const;
    const isReadable = await client.call("file", { ...query, path }).then(
      () => true,
      () => false,
    );
    if (isReadable) await vscode.commands.executeCommand("vscode.open", toReviewUri(path, query), options);
    return isReadable;
  }
  const [before, after] = toSideUris(diff, file);
  const name = [file.renamedFrom, file.path].flatMap((side) => (side === undefined ? [] : basename(side))).join(" → ");
  await (before && after
    ? vscode.commands.executeCommand("vscode.diff", before, after, `${name} (${shortId(result.ticket)})`, options)
    : vscode.commands.executeCommand("vscode.open", before ?? after, options));
  return true;
}

/** The title says what is left out, so that no file is hidden silently. */
async function openAllFiles(diff: ResultDiff, title: string, unfolded = false): Promise<void> {
  const { result, since, files, folded } = diff;
  const leftOut = unfolded || files.length === 0 ? [] : folded;
  const shown = leftOut.length > 0 ? files : [...files, ...folded];
  const query = { ticket: result.ticket, result: result.id };
  const entries = shown.map((file) => [
    toReviewUri(file.path, { ...query, side: "result" }),
    ...toSideUris(diff, file),
  ]);
  const findings = await listFindingsOutside(diff, shown);
  const list = toReviewUri(t("Findings outside the diff"), { ...query, side: "findings", findings });
  const labels = [
    title,
    ...(since === undefined ? [] : [t("Since you last looked")]),
    ...(leftOut.length > 0 ? [t("without {0}", words.generatedFileCount(leftOut.length))] : []),
  ];
  if (findings.length > 0) entries.unshift([list, undefined, list]);
  await vscode.commands.executeCommand("vscode.changes", labels.join(" · "), entries);
}

/** The diff of all files collapses unchanged lines, with their comments. Returns the positions of such findings. */
async function listFindingsOutside({ client, result, since }: ResultDiff, shown: ChangedFile[]): Promise<number[]> {
  const findings = listWorstFirst(result.review);
  if (findings.length === 0) return [];
  const base64 = await client.call("patch", { ticket: result.ticket, result: result.id, since });
  const patch = Buffer.from(base64, "base64").toString();
  return findings.flatMap(({ path, line = 1 }, position) =>
    shown.some((file) => file.path === path) && findLineInPatch(patch, path, line) ? [] : position,
  );
}

function toSideUris({ result, since }: ResultDiff, file: ChangedFile): (vscode.Uri | undefined)[] {
  const { path, change, renamedFrom, modes } = file;
  const [before, after] = [change === "added" ? renamedFrom : path, change === "deleted" ? undefined : path];
  const query = { ticket: result.ticket, result: result.id };
  return [
    before === undefined ? undefined : toReviewUri(before, { ...query, side: "base", other: after, modes, since }),
    after === undefined ? undefined : toReviewUri(after, { ...query, side: "result", other: before, modes, since }),
  ];
}
