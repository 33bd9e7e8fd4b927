import { realpath, stat } from "node:fs/promises";
import * as vscode from "vscode";
import * as z from "zod";
import { readUpload } from "../adapters/disk/upload";
import type { Upload } from "../domain/attachment";
import type { Connections } from "./connections";
import { askForRequest, sendRequest } from "./request";
import { t } from "./words";

/** The lines around a problem that go with it. */
const MARGIN = 5;
/** What Chat adds by itself for its own agent. A Worker reads the project's instructions from its worktree. */
const AUTOMATIC = /^vscode\.(instructions|prompt|customizations)/;

/** A pasted picture. Its class is not in the stable API. */
const Pasted = z.object({
  mimeType: z.string(),
  data: z.custom<() => Thenable<Uint8Array>>((data) => typeof data === "function"),
});

const nameOf = (uri: vscode.Uri): string => vscode.workspace.asRelativePath(uri, false);

function upload(name: string, content: string | Uint8Array): Upload {
  return { name, base64: Buffer.from(content).toString("base64") };
}

async function excerpt({ uri, range: { start, end } }: vscode.Location): Promise<Upload> {
  const last = end.character === 0 && end.line > start.line ? end.line - 1 : end.line;
  const text = (await vscode.workspace.openTextDocument(uri)).getText(new vscode.Range(start.line, 0, last + 1, 0));
  return upload(`${nameOf(uri)}:${start.line + 1}${last > start.line ? `-${last + 1}` : ""}`, text);
}

/** As the person sees it, unsaved changes included. Of a folder, the names in it. */
async function whole(uri: vscode.Uri): Promise<Upload> {
  const open = vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
  if (open || uri.scheme !== "file")
    return upload(nameOf(uri), open?.getText() ?? (await vscode.workspace.fs.readFile(uri)));
  if (!(await stat(uri.fsPath)).isDirectory()) return readUpload(uri.fsPath, nameOf(uri));
  return upload(`${nameOf(uri)}/`, (await vscode.workspace.fs.readDirectory(uri)).map(([name]) => name).join("\n"));
}

export async function chatUploads(references: readonly vscode.ChatPromptReference[]): Promise<Upload[]> {
  const uploads = references.map(async ({ id, value }, index): Promise<Upload[]> => {
    if (AUTOMATIC.test(id)) return [];
    if (value instanceof vscode.Location) return [await excerpt(value)];
    if (value instanceof vscode.Uri) return [await whole(value)];
    if (typeof value === "string") return [upload(id.slice(0, 200), value)];
    if (!Pasted.safeParse(value).success) return [];
    return [upload(`picture-${index + 1}`, await (value as z.infer<typeof Pasted>).data())];
  });
  return (await Promise.all(uploads)).flat();
}

/** From the explorer it gets the clicked and the selected files. From an editor it takes the selection, or else the file. */
export async function sendContext(connections: Connections, clicked: unknown, selected: unknown): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const files = Array.isArray(selected) ? selected.filter((one) => one instanceof vscode.Uri) : [];
  const uri = clicked instanceof vscode.Uri ? clicked : editor?.document.uri;
  if (!uri) return void vscode.window.showInformationMessage(t("Open a file, or select some text, first."));
  const selection =
    files.length === 0 && editor?.document.uri.toString() === uri.toString() ? editor.selection : undefined;
  const uploads =
    selection && !selection.isEmpty
      ? [await excerpt(new vscode.Location(uri, selection))]
      : await Promise.all((files.length > 0 ? files : [uri]).map(whole));
  await ask(connections, uri, uploads, "");
}

export async function sendProblem(
  connections: Connections,
  uri: vscode.Uri,
  { range, message }: vscode.Diagnostic,
): Promise<void> {
  const { lineCount } = await vscode.workspace.openTextDocument(uri);
  const around = new vscode.Range(
    Math.max(0, range.start.line - MARGIN),
    0,
    Math.min(lineCount, range.end.line + MARGIN + 1),
    0,
  );
  const text = t(
    "Fix this problem at {0}: {1}",
    `${nameOf(uri)}:${range.start.line + 1}`,
    message.replace(/\s+/g, " "),
  );
  await ask(connections, uri, [await excerpt(new vscode.Location(uri, around))], text);
}

export function registerProblemAction(): vscode.Disposable {
  const kind = vscode.CodeActionKind.QuickFix;
  const provideCodeActions: vscode.CodeActionProvider["provideCodeActions"] = ({ uri }, _range, { diagnostics }) => {
    const [worst] = diagnostics.toSorted((a, b) => a.severity - b.severity);
    if (!worst || worst.severity === vscode.DiagnosticSeverity.Hint) return [];
    const action = new vscode.CodeAction(t("Send to Superagent"), kind);
    action.command = { title: action.title, command: "superagent.sendProblem", arguments: [uri, worst] };
    return [action];
  };
  return vscode.languages.registerCodeActionsProvider(
    { scheme: "file" },
    { provideCodeActions },
    { providedCodeActionKinds: [kind] },
  );
}

async function ask(connections: Connections, uri: vscode.Uri, uploads: Upload[], value: string): Promise<void> {
  await connections.select(await realpath(uri.fsPath).catch(() => uri.fsPath));
  const prompt = t("With {0}", uploads.map(({ name }) => name).join(", "));
  const text = await askForRequest({ title: t("Send to Superagent"), prompt, value });
  if (text !== undefined) await sendRequest(connections, { text, uploads });
}
