import type { InitializeParams } from "vscode-languageclient/node";
import type { StartLanguageClient } from "../../adapters/lsp/client";
import { outputLog } from "../ui/output-log";

/** Starts VS Code's language client with none of its features, so that a worktree's files do not show in the window. */
export const startEditorLanguageClient: StartLanguageClient = async (transports, parameters) => {
  const lsp = await import("vscode-languageclient/node");
  class QuietClient extends lsp.LanguageClient {
    override registerFeature(): void {
      // Features would add providers and commands to the window, and a second client's would collide with the first's.
    }

    protected override fillInitializeParams(defaults: InitializeParams): void {
      Object.assign(defaults, { rootPath: null }, parameters);
    }

    override error(message: string): void {
      outputLog.debug(message);
    }
  }
  const client = new QuietClient("superagent.worktree", "Worktree", () => Promise.resolve(transports), {
    outputChannel: outputLog,
    initializationFailedHandler: () => false,
    errorHandler: {
      error: () => ({ action: lsp.ErrorAction.Continue, handled: true }),
      closed: () => ({ action: lsp.CloseAction.DoNotRestart, handled: true }),
    },
  });
  await client.start();
  outputLog.info(`Started a language server for ${parameters.workspaceFolders?.[0]?.name}.`);
  return client;
};
