import * as vscode from "vscode";
import type { PageEvidence } from "../../domain/browser/pictures";
import type { Attachment } from "../../domain/messages/attachment";
import { t } from "../ui/l10n";
import type { Connections } from "../window/connections";

const PICTURE_SCHEME = "superagent-picture";

/** Serves pictures to the editor's image viewer from the store, so that no copy is left for an erasure to miss. */
export function registerPictureFiles(connections: Connections): vscode.Disposable {
  const readFile = async ({ authority, path }: vscode.Uri): Promise<Uint8Array> => {
    const client = await connections.findByTicket(authority);
    return Buffer.from(await client.call("attachment", { id: path.split("/")[1] ?? "" }), "base64");
  };
  const refuse = (uri: vscode.Uri): never => {
    throw vscode.FileSystemError.NoPermissions(uri);
  };
  const provider: vscode.FileSystemProvider = {
    readFile,
    stat: async (uri) => ({ type: vscode.FileType.File, ctime: 0, mtime: 0, size: (await readFile(uri)).length }),
    onDidChangeFile: () => vscode.Disposable.from(),
    watch: () => vscode.Disposable.from(),
    readDirectory: refuse,
    createDirectory: refuse,
    writeFile: refuse,
    delete: refuse,
    rename: refuse,
  };
  return vscode.workspace.registerFileSystemProvider(PICTURE_SCHEME, provider, { isReadonly: true });
}

export function toPictureUri(ticket: string, { id, name }: Attachment): vscode.Uri {
  return vscode.Uri.from({ scheme: PICTURE_SCHEME, authority: ticket, path: `/${id}/${name}` });
}

/** Opens a page's pictures side by side. */
export async function openPictures(ticket: string, { name, before, after }: PageEvidence): Promise<void> {
  const uris = [before, after].flatMap((picture) => (picture ? toPictureUri(ticket, picture) : []));
  if (uris.length === 1) await vscode.commands.executeCommand("vscode.open", ...uris);
  else await vscode.commands.executeCommand("vscode.diff", ...uris, t("{0} (before ↔ after)", name));
}
