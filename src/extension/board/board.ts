import { join } from "node:path";
import * as vscode from "vscode";
import type { BoardRequest } from "../../api/board";
import type { MethodInput, MethodName } from "../../api/methods";
import { previewLanding } from "../../client/landing";
import { isStopped } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import type { ReviewComments } from "../review/comments";
import { openReview } from "../review/diff";
import { cancelLanding, landWithProgress } from "../review/ticket-actions";
import { t } from "../ui/l10n";
import { pickTicket } from "../ui/pick-ticket";
import type { WindowConnections } from "../window/connections";
import { DraftFiles } from "./draft-files";
import { WebviewPage, type WebviewPageDeps } from "./webview-page";

/** The sidebar and the overview's tab. */
export class BoardViews implements vscode.WebviewViewProvider {
  private page: WebviewPage | undefined;
  private overview: vscode.WebviewPanel | undefined;
  private readonly parts: WebviewPageDeps;

  constructor(context: vscode.ExtensionContext, connections: WindowConnections, comments: ReviewComments) {
    const { extensionUri, storageUri = context.globalStorageUri } = context;
    const files = new DraftFiles(join(storageUri.fsPath, "drafts"));
    this.parts = {
      extensionUri,
      connections,
      handleRequest: (request) => handleBoardRequest(connections, comments, files, request),
    };
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const page = (this.page = new WebviewPage(view.webview, "board", this.parts));
    view.onDidChangeVisibility(() => view.visible || page.markHidden());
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
    const page = new WebviewPage(panel.webview, "overview", this.parts);
    panel.iconPath = vscode.Uri.joinPath(this.parts.extensionUri, "media", "icon.png");
    panel.onDidChangeViewState(() => panel.visible || page.markHidden());
    panel.onDidDispose(() => {
      page.dispose();
      this.overview = undefined;
    });
  }
}

async function handleBoardRequest(
  connections: WindowConnections,
  comments: ReviewComments,
  drafts: DraftFiles,
  request: Exclude<BoardRequest, { kind: "ready" }>,
): Promise<unknown> {
  switch (request.kind) {
    case "call":
      return connections.call(request.name as MethodName, request.input as MethodInput<MethodName>);
    case "send": {
      const { text, ticket, key, files = [], planFirst, after, specialist } = request;
      const directive = ticket === undefined ? undefined : ({ action: "attach", ticket } as const);
      const connection = await connections.current();
      const uploads = await Promise.all(files.map((file) => drafts.read(file)));
      return connection.send({ channel: "editor", text, key, directive, uploads, planFirst, after, specialist });
    }
    case "keepFile":
      return drafts.save(request.base64);
    case "dropFile":
      return drafts.delete(request.id);
    case "select":
      return connections.select(request.root);
    case "previewLanding":
      return previewLanding(await connections.current(), request.ticket);
    case "land":
      return landWithProgress(await connections.current(), request.order, comments);
    case "cancelLanding":
      return cancelLanding(request.ticket);
    case "review":
      return openReview(connections, request);
    case "openFile": {
      const { worktree } = await connections.call("ticket", { ticket: request.ticket });
      if (!worktree) throw new UserError(t("This ticket has no worktree."));
      return vscode.commands.executeCommand("vscode.open", vscode.Uri.file(join(worktree, request.path)));
    }
    case "pickTicket": {
      const { trigger, evaluation } = request;
      const { evaluations } = await connections.call("outcome", { trigger });
      const stopped = evaluations.find(({ id, action }) => id === evaluation && action === "stop")?.ticket;
      const ticket = await pickTicket(
        connections,
        t("Give the Message to a Ticket"),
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
