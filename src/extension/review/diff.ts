import { basename } from "node:path";
import * as vscode from "vscode";
import * as z from "zod";
import { type DiffSide, renderDiffSide } from "../../client/text/diff-side";
import { shortId } from "../../domain/tickets/ticket";
import { ChangedFile } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import { memoizeAsync } from "../../lib/memoize";
import { setContextKey } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import type { Connections } from "../window/connections";
import { watchChanges } from "../window/watch";

export const REVIEW_SCHEME = "superagent";

const ReviewUriQuery = z.object({
  ticket: z.string(),
  result: z.number(),
  side: z.enum(["base", "result"]),
  /** The file's path on the other side of the diff, if the file exists there. */
  other: z.string().optional(),
  modes: ChangedFile.shape.modes,
});

export function parseReviewUri({ path, query }: vscode.Uri): z.infer<typeof ReviewUriQuery> & { path: string } {
  return { ...ReviewUriQuery.parse(JSON.parse(query)), path: path.slice(1) };
}

/** Serves both sides of a review from commits, so that it shows what was checked and no extension opens a worktree. */
export function registerReviewFiles(connections: Connections): vscode.Disposable {
  const provider = vscode.workspace.registerTextDocumentContentProvider(REVIEW_SCHEME, {
    async provideTextDocumentContent(uri): Promise<string> {
      const { ticket, result, side, path, other, modes } = parseReviewUri(uri);
      const client = await connections.findByTicket(ticket);
      const read = async (from: typeof side, name: string): Promise<DiffSide> => ({
        bytes: Buffer.from(await client.call("file", { ticket, result, side: from, path: name }), "base64"),
        mode: modes?.[from],
      });
      const opposite = other === undefined ? undefined : await read(side === "base" ? "result" : "base", other);
      return renderDiffSide(t, await read(side, path), opposite);
    },
  });
  return vscode.Disposable.from(provider, markOutdatedReviews(connections));
}

/** Shows a warning at the top of each reviewed file whose ticket has a newer result. */
function markOutdatedReviews(connections: Connections): vscode.Disposable {
  const color = new vscode.ThemeColor("editorWarning.foreground");
  const decoration = vscode.window.createTextEditorDecorationType({ before: { color, margin: "0 1em 0 0" } });
  const renderOptions = { before: { contentText: `⚠ ${t("Not the latest result")}` } };
  const isReview = ({ document }: vscode.TextEditor): boolean => document.uri.scheme === REVIEW_SCHEME;
  const decorate = async (): Promise<void> => {
    const getResults = memoizeAsync(async (ticket) =>
      (await connections.findByTicket(ticket)).call("results", { ticket }),
    );
    for (const editor of vscode.window.visibleTextEditors.filter(isReview)) {
      const { ticket, result } = parseReviewUri(editor.document.uri);
      const results = await getResults(ticket);
      const isLatest = results.find(({ id }) => id === result)?.evidence.commit === results.at(-1)?.evidence.commit;
      const top = editor.visibleRanges[0]?.start ?? new vscode.Position(0, 0);
      editor.setDecorations(decoration, isLatest ? [] : [{ range: new vscode.Range(top, top), renderOptions }]);
    }
  };
  const watcher = watchChanges(connections, decorate, { alert: () => undefined });
  return vscode.Disposable.from(
    decoration,
    watcher,
    vscode.window.onDidChangeVisibleTextEditors(() => watcher.refresh()),
    vscode.window.onDidChangeTextEditorVisibleRanges(({ textEditor }) => isReview(textEditor) && watcher.refresh()),
  );
}

/** Opens the diff of a result against its base. By default that is the latest result, with all of its files. */
export async function openReview(
  connections: Connections,
  target: { ticket: string; result?: number; path?: string },
): Promise<void> {
  const client = await connections.findByTicket(target.ticket);
  const { id, title } = await client.call("ticket", { ticket: target.ticket });
  const results = await client.call("results", { ticket: id });
  const result = target.result === undefined ? results.at(-1) : results.findLast(({ id }) => id === target.result);
  if (!result?.files.length) throw new UserError(t("This ticket has no result with changes to review."));
  const toUri = (path: string, side: "base" | "result", more = {}): vscode.Uri =>
    vscode.Uri.from({
      scheme: REVIEW_SCHEME,
      path: `/${path}`,
      query: JSON.stringify({ ticket: id, result: result.id, side, ...more }),
    });
  const toSideUris = ({ path, change, renamedFrom, modes }: ChangedFile): (vscode.Uri | undefined)[] => {
    const [before, after] = [change === "added" ? renamedFrom : path, change === "deleted" ? undefined : path];
    return [
      before === undefined ? undefined : toUri(before, "base", { other: after, modes }),
      after === undefined ? undefined : toUri(after, "result", { other: before, modes }),
    ];
  };
  await setContextKey("hasReviewed", true);
  const renamed = new Set(result.files.map(({ renamedFrom }) => renamedFrom));
  const files = result.files.filter(({ path, change }) => change !== "deleted" || !renamed.has(path));
  const file = target.path && files.find(({ path, renamedFrom }) => [path, renamedFrom].includes(target.path));
  if (!file) {
    const all = files.map((changed) => [toUri(changed.path, "result"), ...toSideUris(changed)]);
    return vscode.commands.executeCommand("vscode.changes", sanitizeLine(title, 60), all);
  }
  const [before, after] = toSideUris(file);
  const name = [file.renamedFrom, file.path].flatMap((path) => (path === undefined ? [] : basename(path))).join(" → ");
  await (before && after
    ? vscode.commands.executeCommand("vscode.diff", before, after, `${name} (${shortId(id)})`)
    : vscode.commands.executeCommand("vscode.open", before ?? after));
}
