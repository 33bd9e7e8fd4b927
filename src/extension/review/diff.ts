import { basename } from "node:path";
import * as vscode from "vscode";
import * as z from "zod";
import { type DiffSide, renderDiffSide } from "../../client/text/diff-side";
import { shortId } from "../../domain/tickets/ticket";
import { ChangedFile } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import { memoizeAsync } from "../../lib/memoize";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import type { WindowConnections } from "../window/connections";
import { watchChanges } from "../window/watch";

export const REVIEW_SCHEME = "superagent";

const ReviewUriQuery = z.object({
  ticket: z.string(),
  result: z.number(),
  side: z.enum(["base", "result"]),
  /** The file's path on the other side, if it is there. */
  other: z.string().optional(),
  modes: ChangedFile.shape.modes,
});

/** Which file of which commit an address of ours stands for. */
export function parseReviewUri({ path, query }: vscode.Uri): z.infer<typeof ReviewUriQuery> & { path: string } {
  return { ...ReviewUriQuery.parse(JSON.parse(query)), path: path.slice(1) };
}

/** Both sides of a review come from commits, so it shows what was checked, and no other extension runs in a worktree. */
export function registerReviewFiles(connections: WindowConnections): vscode.Disposable {
  const provider = vscode.workspace.registerTextDocumentContentProvider(REVIEW_SCHEME, {
    async provideTextDocumentContent(uri): Promise<string> {
      const { ticket, result, side, path, other, modes } = parseReviewUri(uri);
      const client = await connections.findByTicket(ticket);
      const read = async (one: typeof side, name: string): Promise<DiffSide> => ({
        bytes: Buffer.from(await client.call("file", { ticket, result, side: one, path: name }), "base64"),
        mode: modes?.[one],
      });
      const opposite = other === undefined ? undefined : await read(side === "base" ? "result" : "base", other);
      return renderDiffSide(t, await read(side, path), opposite);
    },
  });
  return vscode.Disposable.from(provider, markOutdatedReviews(connections));
}

/** Says above each file of a review that its ticket has moved on, for as long as the review is open. */
function markOutdatedReviews(connections: WindowConnections): vscode.Disposable {
  const color = new vscode.ThemeColor("editorWarning.foreground");
  const decoration = vscode.window.createTextEditorDecorationType({ before: { color, margin: "0 1em 0 0" } });
  const watcher = watchChanges(connections, { alert: () => undefined }, async () => {
    const results = memoizeAsync(async (ticket) =>
      (await connections.findByTicket(ticket)).call("results", { ticket }),
    );
    for (const editor of vscode.window.visibleTextEditors.filter(
      ({ document }) => document.uri.scheme === REVIEW_SCHEME,
    )) {
      const { ticket, result } = parseReviewUri(editor.document.uri);
      const all = await results(ticket);
      const isLatest = all.find(({ id }) => id === result)?.evidence.commit === all.at(-1)?.evidence.commit;
      const renderOptions = { before: { contentText: `⚠ ${t("Not the latest result")}` } };
      const firstLine = editor.visibleRanges[0]?.start ?? new vscode.Position(0, 0);
      editor.setDecorations(
        decoration,
        isLatest ? [] : [{ range: new vscode.Range(firstLine, firstLine), renderOptions }],
      );
    }
  });
  return vscode.Disposable.from(
    decoration,
    watcher,
    vscode.window.onDidChangeVisibleTextEditors(() => watcher.refresh()),
    vscode.window.onDidChangeTextEditorVisibleRanges(
      ({ textEditor }) => textEditor.document.uri.scheme === REVIEW_SCHEME && watcher.refresh(),
    ),
  );
}

/** Opens one of a ticket's results, or else its latest, against its base: one file, or else all. */
export async function openReview(
  connections: WindowConnections,
  what: { ticket: string; result?: number; path?: string },
): Promise<void> {
  const client = await connections.findByTicket(what.ticket);
  const { id, title } = await client.call("ticket", { ticket: what.ticket });
  const result = (await client.call("results", { ticket: id })).findLast((one) => (what.result ?? one.id) === one.id);
  if (!result?.files.length) throw new UserError(t("This ticket has no result with changes to review."));
  const address = (path: string, side: "base" | "result", more = {}): vscode.Uri =>
    vscode.Uri.from({
      scheme: REVIEW_SCHEME,
      path: `/${path}`,
      query: JSON.stringify({ ticket: id, result: result.id, side, ...more }),
    });
  const sides = ({ path, change, renamedFrom, modes }: ChangedFile): (vscode.Uri | undefined)[] => {
    const [before, after] = [change === "added" ? renamedFrom : path, change === "deleted" ? undefined : path];
    return [
      before === undefined ? undefined : address(before, "base", { other: after, modes }),
      after === undefined ? undefined : address(after, "result", { other: before, modes }),
    ];
  };
  await vscode.commands.executeCommand("setContext", "superagent.hasReviewed", true);
  const renamed = new Set(result.files.map(({ renamedFrom }) => renamedFrom));
  const files = result.files.filter(({ path, change }) => change !== "deleted" || !renamed.has(path));
  const file = files.find(
    ({ path, renamedFrom }) => what.path !== undefined && [path, renamedFrom].includes(what.path),
  );
  if (!file) {
    const all = files.map((one) => [address(one.path, "result"), ...sides(one)]);
    return vscode.commands.executeCommand("vscode.changes", sanitizeLine(title, 60), all);
  }
  const [before, after] = sides(file);
  const name = [file.renamedFrom, file.path].flatMap((path) => (path === undefined ? [] : basename(path))).join(" → ");
  await (before && after
    ? vscode.commands.executeCommand("vscode.diff", before, after, `${name} (${shortId(id)})`)
    : vscode.commands.executeCommand("vscode.open", before ?? after));
}
