import * as vscode from "vscode";
import { messageOf } from "../domain/refusal";
import type { Connection } from "../host/connection";
import { variable } from "../host/settings";
import { watchHeldSettings } from "./allow-settings";
import { Board } from "./board";
import { registerChat } from "./chat";
import { registerChatModel } from "./chat-model";
import { registerCommands } from "./commands";
import { Comments } from "./comments";
import { EditorConfiguration } from "./configuration";
import { Connections } from "./connections";
import { runDevice } from "./device";
import { registerProblemAction } from "./editor-context";
import { editorLanguageClient } from "./language-client";
import { watchLog } from "./log";
import { watchNotifications } from "./notifications";
import { registerReviewFiles } from "./review";
import { offerSetUpOnce } from "./set-up-project";
import { showStatus } from "./status-bar";
import { registerTaskProvider, watchTasks } from "./tasks";
import { Telemetry } from "./telemetry";
import { recoverAtStart } from "./undo";

let connections: Connections | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = vscode.window.createOutputChannel("Superagent", { log: true });
  const configuration = await EditorConfiguration.load(context.secrets);
  const streamingThreads = new Set<string>();
  const languageClient = editorLanguageClient(log);
  const telemetry = new Telemetry(() => configuration.current.telemetry, log);
  const watchTour = (client: Connection): vscode.Disposable =>
    vscode.Disposable.from(
      watchTasks(client, log),
      watchNotifications(client, streamingThreads, log),
      watchLog(client, log),
    );
  const opened = new Connections(
    {
      configuration: (folder) => ({ ...configuration.of(folder), languageClient }),
      watch: (client) =>
        vscode.Disposable.from(
          watchTour(client),
          recoverAtStart(client),
          telemetry.watch(client),
          runDevice(client, configuration, log),
          offerSetUpOnce(client, context.workspaceState, log),
        ),
      watchTour,
    },
    context.workspaceState,
  );
  connections = opened;
  const comments = new Comments(opened, context.workspaceState, log);
  const board = new Board(context, opened, comments);
  const report = (error: unknown): void => log.error(messageOf(error));
  configuration.onChange(() => void opened.settingsChanged().catch(report));
  context.subscriptions.push(
    log,
    configuration,
    comments,
    telemetry,
    vscode.workspace.onDidChangeWorkspaceFolders(() =>
      configuration
        .reload()
        .then(() => opened.foldersChanged())
        .catch(report),
    ),
    vscode.window.registerWebviewViewProvider("superagent.board", board),
    registerCommands({ connections: opened, board, comments, configuration, log }),
    registerChat(opened, streamingThreads, context),
    registerChatModel(() => configuration.current.model),
    registerTaskProvider(),
    registerReviewFiles(opened),
    watchHeldSettings(configuration),
    registerProblemAction(),
    showStatus(opened),
  );
  if (variable(process.env, "SUPERAGENT_TOUR") && configuration.current.model.problem()) {
    void vscode.commands.executeCommand("superagent.takeTour");
  }
}

/** Running tickets go back to the queue, and the next owner takes them up. */
export async function deactivate(): Promise<void> {
  await connections?.close();
}
