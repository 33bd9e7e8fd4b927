import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { type BoardTarget, MessageFromBoard, type MessageToBoard } from "../../api/board";
import { createEventLoopQueue } from "../../lib/event-loop";
import { toRpcResponse } from "../../lib/rpc/peer";
import { showError } from "../ui/dialogs";
import { logError } from "../ui/output-log";
import { type BoardRequestDeps, handleBoardRequest } from "./requests";

const BATCH_MS = 80;
/** Many tickets change the store all the time, and each batch of changes makes the page ask and draw again. */
const MIN_BATCH_INTERVAL_MS = 500;
/** A message takes a busy window tens of milliseconds, so the answers to one round of refreshes travel together. */
const SEND_DELAY_MS = 20;

export interface WebviewPageDeps extends BoardRequestDeps {
  extensionUri: vscode.Uri;
}

/** The extension's end of one webview. It answers the webview's requests, and forwards the API's change notices. */
export class WebviewPage implements vscode.Disposable {
  /** Identifies the loaded page. VS Code discards the page of a hidden view, and loads a new one when it is shown. */
  private loadId: symbol | undefined;
  private pendingTarget: BoardTarget | undefined;
  /** The sessions that changed since the last batch. `undefined` stands for the store. */
  private readonly pendingChanges = new Set<string | undefined>();
  private batchTimer: NodeJS.Timeout | undefined;
  private readonly unsent: MessageToBoard[] = [];
  /** A page asks for many things at once. Its queue is its own, so that it does not wait behind the tickets. */
  private readonly waitForTurn = createEventLoopQueue();
  private lastBatchAt = -Infinity;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly webview: vscode.Webview,
    view: "board" | "overview",
    private readonly deps: WebviewPageDeps,
  ) {
    const dist = vscode.Uri.joinPath(deps.extensionUri, "dist");
    webview.options = { enableScripts: true, localResourceRoots: [dist] };
    webview.html = renderHtml(webview, dist, view);
    this.subscriptions = vscode.Disposable.from(
      webview.onDidReceiveMessage((messages: unknown[]) => {
        for (const message of messages) this.receive(message).catch(logError);
      }),
      { dispose: deps.connections.onContextChange(() => void this.postContext()) },
      { dispose: deps.connections.onChange(({ session }) => this.queueChange(session)) },
    );
  }

  async show(target: BoardTarget): Promise<void> {
    this.pendingTarget = target;
    await this.postContext();
  }

  markHidden(): void {
    this.loadId = undefined;
    this.unsent.length = 0;
  }

  dispose(): void {
    this.markHidden();
    this.subscriptions.dispose();
  }

  private async receive(message: unknown): Promise<void> {
    const { id, request } = MessageFromBoard.parse(message);
    if (request.kind === "ready") {
      this.markHidden();
      this.loadId = Symbol();
    }
    const { loadId } = this;
    const isRefresh = request.kind === "call" && request.isRefresh;
    if (isRefresh) await this.waitForTurn();
    const handling = request.kind === "ready" ? this.postContext() : handleBoardRequest(this.deps, request);
    const answer = await toRpcResponse(handling);
    if (loadId === this.loadId) this.post({ kind: "answer", id, answer });
    // A landing can take minutes, so the page that asked for it may be gone when it fails.
    else if (request.kind === "land" && "error" in answer) showError(answer.error, 1000);
    // What the person has just done shows at once.
    if (this.pendingChanges.size > 0 && !isRefresh) await this.postEffects();
  }

  /** Sends the status unasked. The page would otherwise need two more messages to show what has changed. */
  private async postEffects(): Promise<void> {
    const status = await this.deps.connections.call("status", {}).catch(() => undefined);
    if (status) this.post({ kind: "status", status });
    this.postChanges();
    this.flush();
  }

  private async postContext(): Promise<void> {
    this.post({ kind: "context", context: await this.deps.connections.getBoardContext() });
    if (!this.loadId || !this.pendingTarget) return;
    this.post({ kind: "show", target: this.pendingTarget });
    this.pendingTarget = undefined;
  }

  private queueChange(session: string | undefined): void {
    const delayMs = Math.max(BATCH_MS, this.lastBatchAt + MIN_BATCH_INTERVAL_MS - performance.now());
    this.batchTimer ??= setTimeout(() => this.postChanges(), delayMs);
    this.pendingChanges.add(session);
  }

  private postChanges(): void {
    clearTimeout(this.batchTimer);
    this.batchTimer = undefined;
    this.lastBatchAt = performance.now();
    this.post({ kind: "changes", changes: [...this.pendingChanges].map((session) => ({ session })) });
    // With several folders, the repository picker shows each repository's count of needs.
    const hasSeveralFolders = vscode.workspace.workspaceFolders?.[1] !== undefined;
    if (this.loadId && this.pendingChanges.has(undefined) && hasSeveralFolders) void this.postContext();
    this.pendingChanges.clear();
  }

  private post(message: MessageToBoard): void {
    if (this.loadId && this.unsent.push(message) === 1) setTimeout(() => this.flush(), SEND_DELAY_MS);
  }

  private flush(): void {
    if (this.unsent.length > 0) void this.webview.postMessage(this.unsent.splice(0));
  }
}

function renderHtml(webview: vscode.Webview, dist: vscode.Uri, view: string): string {
  const nonce = randomUUID();
  const toUri = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
  const bundle = JSON.stringify(vscode.l10n.bundle ?? {}).replaceAll("<", "\\u003c");
  return `<!doctype html>
<html lang="${vscode.l10n.bundle ? vscode.env.language : "en"}" data-view="${view}">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-${nonce}'; style-src ${webview.cspSource}; font-src ${webview.cspSource}; img-src data:">
    <title>Superagent</title>
    <link rel="stylesheet" href="${toUri("board.css")}">
    <script id="l10n" type="application/json">${bundle}</script>
  </head>
  <body><div id="root"></div><script nonce="${nonce}" src="${toUri("board.js")}"></script></body>
</html>`;
}
