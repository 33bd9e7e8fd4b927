import * as vscode from "vscode";
import { messageOf } from "../domain/refusal";
import { variable } from "../host/settings";
import { Board } from "./board";
import { registerChat } from "./chat";
import { registerChatModel } from "./chat-model";
import { registerCommands } from "./commands";
import { EditorConfiguration } from "./configuration";
import { Connections } from "./connections";
import { editorLanguageClient } from "./language-client";
import { watchLog } from "./log";
import { watchNotifications } from "./notifications";
import { showStatus } from "./status-bar";
import { registerTaskProvider, watchTasks } from "./tasks";

let connections: Connections | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = vscode.window.createOutputChannel("Superagent", { log: true });
  const configuration = await EditorConfiguration.load(context.secrets);
  const streamingThreads = new Set<string>();
  const languageClient = editorLanguageClient(log);
  const opened = new Connections(
    () => ({ ...configuration.current, languageClient }),
    (client) => [watchTasks(client, log), watchNotifications(client, streamingThreads, log), watchLog(client, log)],
  );
  connections = opened;
  const board = new Board(context.extensionUri, opened);
  configuration.onChange(() => {
    opened.retry().catch((error: unknown) => log.error(messageOf(error)));
  });
  context.subscriptions.push(
    log,
    configuration,
    vscode.window.registerWebviewViewProvider("superagent.board", board),
    registerCommands({ connections: opened, board, configuration, log }),
    registerChat(opened, streamingThreads, context.extensionUri),
    registerChatModel(() => configuration.current.model),
    registerTaskProvider(),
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
