import { randomUUID } from "node:crypto";
import { join } from "node:path";
import * as vscode from "vscode";
import { type BoardRequest, FromBoard, type ToBoard } from "../api/board";
import { answerOf } from "../api/socket";
import type { Input, Name } from "../api/table";
import { Refusal } from "../domain/refusal";
import { isStopped } from "../domain/ticket";
import type { Connections } from "./connections";
import { pickTicket } from "./pick-ticket";

const GATHER_MS = 80;

/** The sidebar. It is a client of the API like any other; this relays its calls and the changes. */
export class Board implements vscode.WebviewViewProvider {
  /** Set once the page has said that it listens. */
  private page: vscode.Webview | undefined;
  private ticketToShow: string | undefined;
  private readonly gathered = new Set<string | undefined>();

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly connections: Connections,
  ) {
    connections.onMode((mode) => this.post({ kind: "mode", mode }));
    connections.onChange(({ session }) => {
      if (this.gathered.size === 0) setTimeout(() => this.postChanges(), GATHER_MS);
      this.gathered.add(session);
    });
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const { webview } = view;
    const dist = vscode.Uri.joinPath(this.extensionUri, "dist");
    webview.options = { enableScripts: true, localResourceRoots: [dist] };
    webview.html = html(webview, dist);
    // VS Code discards the page of a hidden view, and loads it again when it is shown.
    view.onDidChangeVisibility(() => view.visible || (this.page = undefined));
    view.onDidDispose(() => (this.page = undefined));
    webview.onDidReceiveMessage(async (message: unknown) => {
      const { id, request } = FromBoard.parse(message);
      if (request.kind === "ready") this.page = webview;
      this.post({ kind: "answer", id, answer: await answerOf(this.handle(request)) });
    });
  }

  async show(ticket: string): Promise<void> {
    this.ticketToShow = ticket;
    await vscode.commands.executeCommand("superagent.board.focus");
    this.postTicketToShow();
  }

  private async handle(request: BoardRequest): Promise<unknown> {
    const { connections } = this;
    switch (request.kind) {
      case "ready":
        this.post({ kind: "mode", mode: connections.mode });
        return this.postTicketToShow();
      case "call":
        return connections.call(request.name as Name, request.input as Input<Name>);
      case "send": {
        const { text, ticket } = request;
        return connections.send({ text, directive: ticket === undefined ? undefined : { action: "attach", ticket } });
      }
      case "openFile": {
        const { worktree } = await connections.call("ticket", { ticket: request.ticket });
        if (!worktree) throw new Refusal("This ticket has no worktree yet.");
        return vscode.commands.executeCommand("vscode.open", vscode.Uri.file(join(worktree, request.path)));
      }
      case "pickTicket": {
        const ticket = await pickTicket(connections, "Give the message to", (candidate) => !isStopped(candidate));
        return (
          ticket && connections.call("place", { trigger: request.trigger, placement: { action: "attach", ticket } })
        );
      }
      case "command":
        return void vscode.commands.executeCommand(
          request.command === "openFolder" ? "vscode.openFolder" : `superagent.${request.command}`,
        );
    }
  }

  private postTicketToShow(): void {
    if (!this.page || this.ticketToShow === undefined) return;
    this.post({ kind: "show", ticket: this.ticketToShow });
    this.ticketToShow = undefined;
  }

  private postChanges(): void {
    for (const session of this.gathered) this.post({ kind: "change", change: { session } });
    this.gathered.clear();
  }

  private post(message: ToBoard): void {
    void this.page?.postMessage(message);
  }
}

function html(webview: vscode.Webview, dist: vscode.Uri): string {
  const nonce = randomUUID();
  const file = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-${nonce}'; style-src ${webview.cspSource}; font-src ${webview.cspSource}">
    <title>Superagent</title>
    <link rel="stylesheet" href="${file("board.css")}">
  </head>
  <body><div id="root"></div><script nonce="${nonce}" src="${file("board.js")}"></script></body>
</html>`;
}
