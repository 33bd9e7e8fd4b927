import { join } from "node:path";
import * as vscode from "vscode";
import type { BoardTarget } from "../../api/board";
import { AttentionRecorder } from "../review/attention";
import type { ReviewComments } from "../review/comments";
import { t } from "../ui/l10n";
import { logError } from "../ui/output-log";
import type { Connections } from "../window/connections";
import { DraftFiles } from "./draft-files";
import { OpenedDiff } from "./inbox";
import { WebviewPage, type WebviewPageDeps } from "./webview-page";

/** The two webviews: the board in the sidebar, and the overview in an editor tab. */
export class BoardViews implements vscode.WebviewViewProvider {
  private page: WebviewPage | undefined;
  /** What to show once the board has a page. */
  private pendingTarget: BoardTarget | undefined;
  private overview: vscode.WebviewPanel | undefined;
  private readonly deps: WebviewPageDeps;

  constructor(context: vscode.ExtensionContext, connections: Connections, comments: ReviewComments) {
    const { extensionUri, globalStorageUri } = context;
    // The workspace's own storage is another folder after a reload, if the old extension host is still there.
    const drafts = new DraftFiles(join(globalStorageUri.fsPath, "drafts"));
    const [openedDiff, attention] = [new OpenedDiff(), new AttentionRecorder(connections)];
    this.deps = { extensionUri, connections, comments, drafts, openedDiff, attention };
    context.subscriptions.push(openedDiff, attention);
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const page = (this.page = new WebviewPage(view.webview, "board", this.deps));
    view.onDidChangeVisibility(() => {
      if (view.visible) return;
      page.markHidden();
      this.deps.attention.noteOnBoard(undefined);
    });
    view.onDidDispose(() => {
      page.dispose();
      if (this.page === page) this.page = undefined;
    });
    if (this.pendingTarget) page.show(this.pendingTarget).catch(logError);
    this.pendingTarget = undefined;
  }

  async show(target: BoardTarget): Promise<void> {
    await vscode.commands.executeCommand("superagent.board.focus");
    // The first time, the command can return before VS Code has asked for the view.
    if (this.page) await this.page.show(target);
    else this.pendingTarget = target;
  }

  /** With no `root`, shows a repository in which something needs the person, if the selected one has nothing. */
  async showInbox(root: string | undefined, item: string | undefined): Promise<void> {
    const { connections } = this.deps;
    const { repositories, root: selected } = await connections.getBoardContext();
    const waiting = repositories.filter(({ needs }) => needs > 0).map((repository) => repository.root);
    const wanted = root ?? waiting.find((candidate) => candidate === selected) ?? waiting[0];
    if (wanted !== undefined) await connections.select(wanted);
    await this.show({ inbox: { item } });
  }

  /** Closes the diff that the inbox opened, so that going through many results leaves no tabs behind. */
  async backToInbox(): Promise<void> {
    await this.deps.openedDiff.closeIfActive();
    await this.show({ inbox: {} });
  }

  showOverview(): void {
    if (this.overview) return this.overview.reveal();
    const title = t("Superagent Overview");
    const panel = vscode.window.createWebviewPanel("superagent.overview", title, vscode.ViewColumn.Active);
    this.overview = panel;
    const page = new WebviewPage(panel.webview, "overview", this.deps);
    panel.iconPath = vscode.Uri.joinPath(this.deps.extensionUri, "media", "icon.png");
    panel.onDidChangeViewState(() => panel.visible || page.markHidden());
    panel.onDidDispose(() => {
      page.dispose();
      this.overview = undefined;
    });
  }
}
