import {
  CloseAction,
  ErrorAction,
  type InitializeParams,
  LanguageClient,
  type MessageTransports,
} from "vscode-languageclient/node";
import type { StartLanguageClient } from "../../adapters/lsp/client";
import { outputLog } from "../ui/output-log";

/** VS Code's language client with none of its features, so that a worktree's files do not show in the window. */
class QuietClient extends LanguageClient {
  constructor(
    transports: MessageTransports,
    private readonly parameters: Partial<InitializeParams>,
  ) {
    super("superagent.worktree", "Worktree", () => Promise.resolve(transports), {
      outputChannel: outputLog,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => ({ action: CloseAction.DoNotRestart, handled: true }),
      },
    });
  }

  override registerFeature(): void {
    // Features would add providers and commands to the window, and a second client's would collide with the first's.
  }

  protected override fillInitializeParams(defaults: InitializeParams): void {
    Object.assign(defaults, { rootPath: null }, this.parameters);
  }

  override error(message: string): void {
    outputLog.debug(message);
  }
}

export const startEditorLanguageClient: StartLanguageClient = async (transports, parameters) => {
  const client = new QuietClient(transports, parameters);
  await client.start();
  outputLog.info(`Started a language server for ${parameters.workspaceFolders?.[0]?.name}.`);
  return client;
};
