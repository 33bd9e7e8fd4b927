import * as vscode from "vscode";
import { type DiffSide, renderDiffSide } from "../../client/text/diff-side";
import { memoizeAsync } from "../../lib/memoize";
import { t } from "../ui/l10n";
import type { Connections } from "../window/connections";
import { watchChanges } from "../window/watch";
import { listFindingPlaces } from "./findings";
import { registerPictureFiles } from "./pictures";
import { parseReviewUri, REVIEW_SCHEME } from "./uri";

/** Serves both sides of a review from commits, so that it shows what was checked and no extension opens a worktree. */
export function registerReviewFiles(connections: Connections): vscode.Disposable {
  const provider = vscode.workspace.registerTextDocumentContentProvider(REVIEW_SCHEME, {
    async provideTextDocumentContent(uri): Promise<string> {
      const { ticket, result, side, path, other, modes, since } = parseReviewUri(uri);
      if (side === "findings") return listFindingPlaces(connections, uri);
      const client = await connections.findByTicket(ticket);
      const read = async (from: "base" | "result", name: string): Promise<DiffSide> => ({
        bytes: Buffer.from(await client.call("file", { ticket, result, since, side: from, path: name }), "base64"),
        mode: modes?.[from],
      });
      const opposite = other === undefined ? undefined : await read(side === "base" ? "result" : "base", other);
      return renderDiffSide(t, await read(side, path), opposite);
    },
  });
  return vscode.Disposable.from(provider, registerPictureFiles(connections), markOutdatedReviews(connections));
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
