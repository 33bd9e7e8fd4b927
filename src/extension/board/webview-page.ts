import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { type BoardRequest, MessageFromBoard, type MessageToBoard } from "../../api/board";
import { toRpcResponse } from "../../lib/rpc/peer";
import { sanitizeLine } from "../ui/sanitize";
import type { WindowConnections } from "../window/connections";

const GATHER_MS = 80;

export interface WebviewPageDeps {
  extensionUri: vscode.Uri;
  connections: WindowConnections;
  handleRequest: (request: Exclude<BoardRequest, { kind: "ready" }>) => Promise<unknown>;
}

/** A webview of ours. It is a client of the API like any other; this relays its requests and the changes. */
export class WebviewPage implements vscode.Disposable {
  /** VS Code discards the page of a hidden view, and loads it again when it is shown. */
  private visit: symbol | undefined;
  private toShow: MessageToBoard | undefined;
  private readonly gathered = new Set<string | undefined>();
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly webview: vscode.Webview,
    view: "board" | "overview",
    private readonly parts: WebviewPageDeps,
  ) {
    const dist = vscode.Uri.joinPath(parts.extensionUri, "dist");
    webview.options = { enableScripts: true, localResourceRoots: [dist] };
    webview.html = renderHtml(webview, dist, view);
    this.subscriptions = vscode.Disposable.from(
      webview.onDidReceiveMessage((message: unknown) => this.receive(MessageFromBoard.parse(message))),
      { dispose: parts.connections.onContextChange(() => void this.postScene()) },
      {
        dispose: parts.connections.onChange(({ session }) => {
          if (this.gathered.size === 0) setTimeout(() => this.postChanges(), GATHER_MS);
          this.gathered.add(session);
        }),
      },
    );
  }

  async show(what: Omit<Extract<MessageToBoard, { kind: "show" }>, "kind">): Promise<void> {
    this.toShow = { kind: "show", ...what };
    await this.postScene();
  }

  markHidden(): void {
    this.visit = undefined;
  }

  dispose(): void {
    this.markHidden();
    this.subscriptions.dispose();
  }

  private async receive({ id, request }: MessageFromBoard): Promise<void> {
    if (request.kind === "ready") this.visit = Symbol();
    const { visit } = this;
    const answer = await toRpcResponse(request.kind === "ready" ? this.postScene() : this.parts.handleRequest(request));
    if (visit === this.visit) this.post({ kind: "answer", id, answer });
    // A landing can take minutes, and its page may be gone when it fails.
    else if (request.kind === "land" && "error" in answer)
      void vscode.window.showErrorMessage(sanitizeLine(answer.error, 1000));
  }

  private async postScene(): Promise<void> {
    this.post({ kind: "scene", scene: await this.parts.connections.getBoardContext() });
    if (!this.visit || !this.toShow) return;
    this.post(this.toShow);
    this.toShow = undefined;
  }

  private postChanges(): void {
    for (const session of this.gathered) this.post({ kind: "change", change: { session } });
    if (this.visit && this.gathered.has(undefined) && vscode.workspace.workspaceFolders?.[1]) void this.postScene();
    this.gathered.clear();
  }

  private post(message: MessageToBoard): void {
    if (this.visit) void this.webview.postMessage(message);
  }
}

function renderHtml(webview: vscode.Webview, dist: vscode.Uri, view: string): string {
  const nonce = randomUUID();
  const file = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
  const bundle = JSON.stringify(vscode.l10n.bundle ?? {}).replaceAll("<", "\\u003c");
  return `<!doctype html>
<html lang="${vscode.l10n.bundle ? vscode.env.language : "en"}" data-view="${view}">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-${nonce}'; style-src ${webview.cspSource}; font-src ${webview.cspSource}">
    <title>Superagent</title>
    <link rel="stylesheet" href="${file("board.css")}">
    <script id="l10n" type="application/json">${bundle}</script>
  </head>
  <body><div id="root"></div><script nonce="${nonce}" src="${file("board.js")}"></script></body>
</html>`;
}
