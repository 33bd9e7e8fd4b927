import { join } from "node:path";
import * as vscode from "vscode";
import type { BoardRequest } from "../api/board";
import type { Input, Name } from "../api/table";
import { Refusal } from "../domain/refusal";
import { isStopped } from "../domain/ticket";
import { previewLanding } from "../host/land";
import type { Comments } from "./comments";
import type { Connections } from "./connections";
import { DraftFiles } from "./draft-files";
import { cancelLanding, landTicket } from "./landing";
import { Page, type PageParts } from "./page";
import { pickTicket } from "./pick-ticket";
import { openReview } from "./review";
import { t } from "./words";

/** The sidebar and the overview's tab. */
export class Board implements vscode.WebviewViewProvider {
  private page: Page | undefined;
  private overview: vscode.WebviewPanel | undefined;
  private readonly parts: PageParts;

  constructor(context: vscode.ExtensionContext, connections: Connections, comments: Comments) {
    const { extensionUri, storageUri = context.globalStorageUri } = context;
    const files = new DraftFiles(join(storageUri.fsPath, "drafts"));
    this.parts = { extensionUri, connections, handle: (request) => handle(connections, comments, files, request) };
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const page = (this.page = new Page(view.webview, "board", this.parts));
    view.onDidChangeVisibility(() => view.visible || page.hidden());
    view.onDidDispose(() => page.dispose());
  }

  async show(what: { ticket?: string; landing?: boolean }): Promise<void> {
    await vscode.commands.executeCommand("superagent.board.focus");
    await this.page?.show(what);
  }

  showOverview(): void {
    if (this.overview) return this.overview.reveal();
    const panel = (this.overview = vscode.window.createWebviewPanel(
      "superagent.overview",
      t("Superagent Overview"),
      vscode.ViewColumn.Active,
    ));
    const page = new Page(panel.webview, "overview", this.parts);
    panel.iconPath = vscode.Uri.joinPath(this.parts.extensionUri, "media", "icon.png");
    panel.onDidChangeViewState(() => panel.visible || page.hidden());
    panel.onDidDispose(() => {
      page.dispose();
      this.overview = undefined;
    });
  }
}

async function handle(
  connections: Connections,
  comments: Comments,
  drafts: DraftFiles,
  request: Exclude<BoardRequest, { kind: "ready" }>,
): Promise<unknown> {
  switch (request.kind) {
    case "call":
      return connections.call(request.name as Name, request.input as Input<Name>);
    case "send": {
      const { text, ticket, key, files = [], planFirst, after, specialist } = request;
      const directive = ticket === undefined ? undefined : ({ action: "attach", ticket } as const);
      const connection = await connections.current();
      const uploads = await Promise.all(files.map((file) => drafts.read(file)));
      return connection.send({ channel: "editor", text, key, directive, uploads, planFirst, after, specialist });
    }
    case "keepFile":
      return drafts.keep(request.base64);
    case "dropFile":
      return drafts.drop(request.id);
    case "select":
      return connections.select(request.root);
    case "previewLanding":
      return previewLanding(await connections.current(), request.ticket);
    case "land":
      return landTicket(await connections.current(), request.order, comments);
    case "cancelLanding":
      return cancelLanding(request.ticket);
    case "review":
      return openReview(connections, request);
    case "openFile": {
      const { worktree } = await connections.call("ticket", { ticket: request.ticket });
      if (!worktree) throw new Refusal(t("This ticket has no worktree."));
      return vscode.commands.executeCommand("vscode.open", vscode.Uri.file(join(worktree, request.path)));
    }
    case "pickTicket": {
      const { trigger, evaluation } = request;
      const { evaluations } = await connections.call("outcome", { trigger });
      const stopped = evaluations.find(({ id, action }) => id === evaluation && action === "stop")?.ticket;
      const ticket = await pickTicket(
        connections,
        t("Give the message to"),
        (one) => (!isStopped(one) || one.id === stopped) && !one.closure,
      );
      return ticket && connections.call("place", { trigger, evaluation, placement: { action: "attach", ticket } });
    }
    case "command": {
      const command = request.command === "openFolder" ? "vscode.openFolder" : `superagent.${request.command}`;
      const done = vscode.commands.executeCommand(command, request.subject);
      // The overview measures the disk again afterwards. Other commands can wait long for a person.
      return request.command === "cleanUp" ? done : undefined;
    }
  }
}
