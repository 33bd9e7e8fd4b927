import { basename } from "node:path";
import * as vscode from "vscode";
import * as z from "zod";
import { type ReviewSide, reviewText } from "../api/review-text";
import { onceEach } from "../domain/once";
import { Refusal } from "../domain/refusal";
import { shortId } from "../domain/ticket";
import { ChangedFile } from "../domain/worktree";
import type { Connections } from "./connections";
import { inertLine } from "./inert";
import { watch } from "./watch";
import { t } from "./words";

export const SCHEME = "superagent";

const Place = z.object({
  ticket: z.string(),
  result: z.number(),
  side: z.enum(["base", "result"]),
  /** The file's path on the other side, if it is there. */
  other: z.string().optional(),
  modes: ChangedFile.shape.modes,
});

/** Which file of which commit an address of ours stands for. */
export function placeOf({ path, query }: vscode.Uri): z.infer<typeof Place> & { path: string } {
  return { ...Place.parse(JSON.parse(query)), path: path.slice(1) };
}

/** Both sides of a review come from commits, so it shows what was checked, and no other extension runs in a worktree. */
export function registerReviewFiles(connections: Connections): vscode.Disposable {
  const provider = vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent(uri): Promise<string> {
      const { ticket, result, side, path, other, modes } = placeOf(uri);
      const client = await connections.holding(ticket);
      const read = async (one: typeof side, name: string): Promise<ReviewSide> => ({
        bytes: Buffer.from(await client.call("file", { ticket, result, side: one, path: name }), "base64"),
        mode: modes?.[one],
      });
      const opposite = other === undefined ? undefined : await read(side === "base" ? "result" : "base", other);
      return reviewText(t, await read(side, path), opposite);
    },
  });
  return vscode.Disposable.from(provider, markOutdated(connections));
}

/** Says above each file of a review that its ticket has moved on, for as long as the review is open. */
function markOutdated(connections: Connections): vscode.Disposable {
  const color = new vscode.ThemeColor("editorWarning.foreground");
  const decoration = vscode.window.createTextEditorDecorationType({ before: { color, margin: "0 1em 0 0" } });
  const watcher = watch(connections, { alert: () => undefined }, async () => {
    const results = onceEach(async (ticket) => (await connections.holding(ticket)).call("results", { ticket }));
    for (const editor of vscode.window.visibleTextEditors.filter(({ document }) => document.uri.scheme === SCHEME)) {
      const { ticket, result } = placeOf(editor.document.uri);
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
      ({ textEditor }) => textEditor.document.uri.scheme === SCHEME && watcher.refresh(),
    ),
  );
}

/** Opens one of a ticket's results, or else its latest, against its base: one file, or else all. */
export async function openReview(
  connections: Connections,
  what: { ticket: string; result?: number; path?: string },
): Promise<void> {
  const client = await connections.holding(what.ticket);
  const { id, title } = await client.call("ticket", { ticket: what.ticket });
  const result = (await client.call("results", { ticket: id })).findLast((one) => (what.result ?? one.id) === one.id);
  if (!result?.files.length) throw new Refusal(t("This ticket has delivered no changes."));
  const address = (path: string, side: "base" | "result", more = {}): vscode.Uri =>
    vscode.Uri.from({
      scheme: SCHEME,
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
    return vscode.commands.executeCommand("vscode.changes", inertLine(title, 60), all);
  }
  const [before, after] = sides(file);
  const name = [file.renamedFrom, file.path].flatMap((path) => (path === undefined ? [] : basename(path))).join(" → ");
  await (before && after
    ? vscode.commands.executeCommand("vscode.diff", before, after, `${name} (${shortId(id)})`)
    : vscode.commands.executeCommand("vscode.open", before ?? after));
}
