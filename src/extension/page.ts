import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { type BoardRequest, FromBoard, type ToBoard } from "../api/board";
import { answerOf } from "../api/peer";
import type { Connections } from "./connections";
import { inertLine } from "./inert";

const GATHER_MS = 80;

export interface PageParts {
  extensionUri: vscode.Uri;
  connections: Connections;
  handle: (request: Exclude<BoardRequest, { kind: "ready" }>) => Promise<unknown>;
}

/** A webview of ours. It is a client of the API like any other; this relays its requests and the changes. */
export class Page implements vscode.Disposable {
  /** VS Code discards the page of a hidden view, and loads it again when it is shown. */
  private visit: symbol | undefined;
  private toShow: ToBoard | undefined;
  private readonly gathered = new Set<string | undefined>();
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly webview: vscode.Webview,
    view: "board" | "overview",
    private readonly parts: PageParts,
  ) {
    const dist = vscode.Uri.joinPath(parts.extensionUri, "dist");
    webview.options = { enableScripts: true, localResourceRoots: [dist] };
    webview.html = html(webview, dist, view);
    this.subscriptions = vscode.Disposable.from(
      webview.onDidReceiveMessage((message: unknown) => this.receive(FromBoard.parse(message))),
      { dispose: parts.connections.onScene(() => void this.postScene()) },
      {
        dispose: parts.connections.onChange(({ session }) => {
          if (this.gathered.size === 0) setTimeout(() => this.postChanges(), GATHER_MS);
          this.gathered.add(session);
        }),
      },
    );
  }

  async show(what: Omit<Extract<ToBoard, { kind: "show" }>, "kind">): Promise<void> {
    this.toShow = { kind: "show", ...what };
    await this.postScene();
  }

  hidden(): void {
    this.visit = undefined;
  }

  dispose(): void {
    this.hidden();
    this.subscriptions.dispose();
  }

  private async receive({ id, request }: FromBoard): Promise<void> {
    if (request.kind === "ready") this.visit = Symbol();
    const { visit } = this;
    const answer = await answerOf(request.kind === "ready" ? this.postScene() : this.parts.handle(request));
    if (visit === this.visit) this.post({ kind: "answer", id, answer });
    // A landing can take minutes, and its page may be gone when it fails.
    else if (request.kind === "land" && "error" in answer)
      void vscode.window.showErrorMessage(inertLine(answer.error, 1000));
  }

  private async postScene(): Promise<void> {
    this.post({ kind: "scene", scene: await this.parts.connections.scene() });
    if (!this.visit || !this.toShow) return;
    this.post(this.toShow);
    this.toShow = undefined;
  }

  private postChanges(): void {
    for (const session of this.gathered) this.post({ kind: "change", change: { session } });
    if (this.visit && this.gathered.has(undefined) && vscode.workspace.workspaceFolders?.[1]) void this.postScene();
    this.gathered.clear();
  }

  private post(message: ToBoard): void {
    if (this.visit) void this.webview.postMessage(message);
  }
}

function html(webview: vscode.Webview, dist: vscode.Uri, view: string): string {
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
