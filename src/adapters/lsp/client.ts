import { createMessageConnection, type MessageReader, type MessageWriter } from "vscode-jsonrpc/node";
import type { InitializeParams } from "vscode-languageserver-protocol";

export interface LanguageConnection {
  sendRequest(method: string, parameters: object): Promise<unknown>;
  sendNotification(method: string, parameters: object): Promise<void>;
  dispose(): unknown;
}

/** Initializes a language server. The extension uses vscode-languageclient, which cannot load outside VS Code. */
export type StartLanguageClient = (
  transports: { reader: MessageReader; writer: MessageWriter },
  parameters: InitializeParams,
) => Promise<LanguageConnection>;

export const startPlainLanguageClient: StartLanguageClient = async ({ reader, writer }, parameters) => {
  const connection = createMessageConnection(reader, writer);
  connection.onClose(() => connection.dispose());
  connection.listen();
  await connection.sendRequest("initialize", parameters);
  await connection.sendNotification("initialized", {});
  return connection;
};
