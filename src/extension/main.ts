import * as vscode from "vscode";
import type { Connection } from "../client/connection";
import { readVariable } from "../config/environment";
import { getErrorMessage } from "../lib/errors";
import { BoardViews } from "./board/board";
import { registerChatModel } from "./chat/model-provider";
import { registerChatParticipant } from "./chat/participant";
import { registerEditorCommands } from "./commands";
import { registerProblemAction } from "./requests/editor-context";
import { ReviewComments } from "./review/comments";
import { registerReviewFiles } from "./review/diff";
import { recoverInterruptedLanding } from "./review/undo";
import { EditorConfiguration } from "./settings/configuration";
import { watchHeldSettings } from "./settings/held-settings";
import { offerSetUpOnce } from "./setup/set-up-project";
import { logRuntimeActivity } from "./status/log";
import { notifyOfNeeds } from "./status/notifications";
import { registerStatusBar } from "./status/status-bar";
import { registerTaskProvider, showWorkersAsTasks } from "./status/tasks";
import { Telemetry } from "./status/telemetry";
import { keepDeviceRunning } from "./team/device-process";
import { WindowConnections } from "./window/connections";
import { createEditorLanguageClient } from "./window/language-client";

let connections: WindowConnections | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = vscode.window.createOutputChannel("Superagent", { log: true });
  const configuration = await EditorConfiguration.load(context.secrets);
  const streamingThreads = new Set<string>();
  const languageClient = createEditorLanguageClient(log);
  const telemetry = new Telemetry(() => configuration.current.telemetryConnectionString, log);
  const watchTour = (client: Connection): vscode.Disposable =>
    vscode.Disposable.from(
      showWorkersAsTasks(client, log),
      notifyOfNeeds(client, streamingThreads, log),
      logRuntimeActivity(client, log),
    );
  const opened = new WindowConnections(
    {
      configuration: (folder) => ({ ...configuration.forFolder(folder), languageClient }),
      watch: (client) =>
        vscode.Disposable.from(
          watchTour(client),
          recoverInterruptedLanding(client),
          telemetry.watch(client),
          keepDeviceRunning(client, configuration, log),
          offerSetUpOnce(client, context.workspaceState, log),
        ),
      watchTour,
    },
    context.workspaceState,
  );
  connections = opened;
  const comments = new ReviewComments(opened, context.workspaceState, log);
  const board = new BoardViews(context, opened, comments);
  const report = (error: unknown): void => log.error(getErrorMessage(error));
  configuration.onChange(() => void opened.handleSettingsChange().catch(report));
  context.subscriptions.push(
    log,
    configuration,
    comments,
    telemetry,
    vscode.workspace.onDidChangeWorkspaceFolders(() =>
      configuration
        .reload()
        .then(() => opened.handleFoldersChange())
        .catch(report),
    ),
    vscode.window.registerWebviewViewProvider("superagent.board", board),
    registerEditorCommands({ connections: opened, board, comments, configuration, log }),
    registerChatParticipant(opened, streamingThreads, context),
    registerChatModel(() => configuration.current.model),
    registerTaskProvider(),
    registerReviewFiles(opened),
    watchHeldSettings(configuration),
    registerProblemAction(),
    registerStatusBar(opened),
  );
  if (readVariable(process.env, "SUPERAGENT_TOUR") && configuration.current.model.findSetupProblem()) {
    void vscode.commands.executeCommand("superagent.takeTour");
  }
}

/** Running tickets go back to the queue, and the next owner takes them up. */
export async function deactivate(): Promise<void> {
  await connections?.close();
}
