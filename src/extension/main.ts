import * as vscode from "vscode";
import { useGitHelper } from "../adapters/git/run-git";
import type { Connection } from "../client/connection";
import { readVariable } from "../config/environment";
import { BoardViews } from "./board/board";
import { registerChatModel } from "./chat/model-provider";
import { registerChatParticipant } from "./chat/participant";
import { registerEditorCommands } from "./commands";
import { Previews } from "./preview/previews";
import { registerProblemAction } from "./requests/editor-context";
import { ReviewComments } from "./review/comments";
import { registerReviewFiles } from "./review/diff-documents";
import { landQueueInBackground } from "./review/merge-queue";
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
import { logError, outputLog } from "./ui/output-log";
import { keepWorkAfterClosing } from "./window/background";
import { Connections } from "./window/connections";
import { startEditorLanguageClient } from "./window/language-client";

let activeConnections: Connections | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  useGitHelper(context.asAbsolutePath("dist"));
  const storage = context.workspaceState;
  const configuration = await EditorConfiguration.load(context.secrets);
  const streamingThreads = new Set<string>();
  const telemetry = new Telemetry(() => configuration.current.telemetryConnectionString);
  const previews = new Previews();
  const showActivity = (connection: Connection): vscode.Disposable =>
    vscode.Disposable.from(
      showWorkersAsTasks(connection),
      notifyOfNeeds(connection, streamingThreads),
      logRuntimeActivity(connection),
      landQueueInBackground(connection),
    );
  const connections = new Connections({
    storage,
    configuration: (folder) => ({ ...configuration.forFolder(folder), languageClient: startEditorLanguageClient }),
    watch: ({ connection, folder }) =>
      vscode.Disposable.from(
        showActivity(connection),
        recoverInterruptedLanding(connection),
        telemetry.watch(connection),
        previews.watch(connection),
        keepDeviceRunning(connection, configuration),
        offerSetUpOnce(connection, storage),
        keepWorkAfterClosing({ connection, folder }, configuration, context.globalState),
      ),
    watchTour: showActivity,
  });
  activeConnections = connections;
  const comments = new ReviewComments(connections, storage);
  const board = new BoardViews(context, connections, comments);
  configuration.onChange(() => void connections.handleSettingsChange().catch(logError));
  const handleFoldersChange = (): Promise<void> => configuration.reload().then(() => connections.handleFoldersChange());
  context.subscriptions.push(
    outputLog,
    configuration,
    comments,
    telemetry,
    previews,
    vscode.workspace.onDidChangeWorkspaceFolders(() => handleFoldersChange().catch(logError)),
    vscode.window.registerWebviewViewProvider("superagent.board", board),
    registerEditorCommands({ connections, board, comments, configuration, previews }),
    registerChatParticipant(connections, streamingThreads, context),
    registerChatModel(() => configuration.current.model),
    registerTaskProvider(),
    registerReviewFiles(connections),
    watchHeldSettings(configuration),
    registerProblemAction(),
    registerStatusBar(connections, configuration),
  );
  if (readVariable(process.env, "SUPERAGENT_TOUR") && configuration.current.model.findSetupProblem())
    void vscode.commands.executeCommand("superagent.takeTour");
}

/** Running tickets go back to the queue, and the next owner continues them: another window, or the standby process. */
export async function deactivate(): Promise<void> {
  await activeConnections?.close();
}
