import type * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  type InitializeParams,
  LanguageClient as EditorClient,
} from "vscode-languageclient/node";
import type { StartLanguageClient } from "../../adapters/lsp/client";

/** The editor's own client, with none of its features: a worktree's files must not show in the person's window. */
export function createEditorLanguageClient(log: vscode.LogOutputChannel): StartLanguageClient {
  return async (transports, parameters) => {
    class QuietClient extends EditorClient {
      override registerFeature(): void {
        // Features would add providers and commands to the window, and a second client's would collide with the first's.
      }

      protected override fillInitializeParams(usual: InitializeParams): void {
        Object.assign(usual, { rootPath: null }, parameters);
      }

      override error(message: string): void {
        log.debug(message);
      }
    }
    const client = new QuietClient("superagent.worktree", "Worktree", () => Promise.resolve(transports), {
      outputChannel: log,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => ({ action: CloseAction.DoNotRestart, handled: true }),
      },
    });
    await client.start();
    log.info(`Started a language server for ${parameters.workspaceFolders?.[0]?.name}.`);
    return client;
  };
}
