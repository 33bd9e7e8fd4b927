import { realpath, stat } from "node:fs/promises";
import * as vscode from "vscode";
import * as z from "zod";
import { readUpload } from "../../adapters/disk/upload";
import type { Upload } from "../../domain/messages/attachment";
import { showInfo } from "../ui/dialogs";
import { t } from "../ui/l10n";
import type { Connections } from "../window/connections";
import { askForRequest, sendEditorRequest } from "./send";

const PROBLEM_CONTEXT_LINES = 5;
/** Chat adds these references for its own agent. A Worker reads the project's instructions from its worktree. */
const AUTOMATIC_REFERENCE = /^vscode\.(instructions|prompt|customizations)/;

/** The class of a pasted picture is not in VS Code's stable API, so it is recognised by its shape. */
const PastedPicture = z.object({
  mimeType: z.string(),
  data: z.custom<() => Thenable<Uint8Array>>((data) => typeof data === "function"),
});

const toRelativePath = (uri: vscode.Uri): string => vscode.workspace.asRelativePath(uri, false);

function createUpload(name: string, content: string | Uint8Array): Upload {
  return { name, base64: Buffer.from(content).toString("base64") };
}

/** `first` and `last` count from 0, here and in `formatLineRange`. */
export async function readLines(uri: vscode.Uri, first: number, last: number): Promise<string> {
  return (await vscode.workspace.openTextDocument(uri)).getText(new vscode.Range(first, 0, last + 1, 0));
}

export function formatLineRange(path: string, first: number, last: number): string {
  return `${path}:${first + 1}${last > first ? `-${last + 1}` : ""}`;
}

async function uploadLines({ uri, range: { start, end } }: vscode.Location): Promise<Upload> {
  const last = end.character === 0 && end.line > start.line ? end.line - 1 : end.line;
  const text = await readLines(uri, start.line, last);
  return createUpload(formatLineRange(toRelativePath(uri), start.line, last), text);
}

/** A file is read with its unsaved changes. A folder becomes the list of the names in it. */
async function uploadFileOrFolder(uri: vscode.Uri): Promise<Upload> {
  const open = vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
  if (open || uri.scheme !== "file")
    return createUpload(toRelativePath(uri), open?.getText() ?? (await vscode.workspace.fs.readFile(uri)));
  if (!(await stat(uri.fsPath)).isDirectory()) return readUpload(uri.fsPath, toRelativePath(uri));
  const names = (await vscode.workspace.fs.readDirectory(uri)).map(([name]) => name);
  return createUpload(`${toRelativePath(uri)}/`, names.join("\n"));
}

export async function uploadChatReferences(references: readonly vscode.ChatPromptReference[]): Promise<Upload[]> {
  const uploads = references.map(async ({ id, value }, index): Promise<Upload[]> => {
    if (AUTOMATIC_REFERENCE.test(id)) return [];
    if (value instanceof vscode.Location) return [await uploadLines(value)];
    if (value instanceof vscode.Uri) return [await uploadFileOrFolder(value)];
    if (typeof value === "string") return [createUpload(id.slice(0, 200), value)];
    if (!PastedPicture.safeParse(value).success) return [];
    return [createUpload(`picture-${index + 1}`, await (value as z.infer<typeof PastedPicture>).data())];
  });
  return (await Promise.all(uploads)).flat();
}

/** Sends the files that are selected in the explorer, or else the selection in the editor, or else the open file. */
export async function sendEditorContext(connections: Connections, clicked: unknown, selected: unknown): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const files = Array.isArray(selected) ? selected.filter((file) => file instanceof vscode.Uri) : [];
  const uri = clicked instanceof vscode.Uri ? clicked : editor?.document.uri;
  if (!uri) return showInfo(t("Open a file, or select some text, first."));
  const selection =
    files.length === 0 && editor?.document.uri.toString() === uri.toString() ? editor.selection : undefined;
  const uploads =
    selection && !selection.isEmpty
      ? [await uploadLines(new vscode.Location(uri, selection))]
      : await Promise.all((files.length > 0 ? files : [uri]).map(uploadFileOrFolder));
  await askAndSend(connections, uri, uploads);
}

export async function sendProblem(
  connections: Connections,
  uri: vscode.Uri,
  problem: vscode.Diagnostic,
): Promise<void> {
  const { range, message } = problem;
  const { lineCount } = await vscode.workspace.openTextDocument(uri);
  const first = Math.max(0, range.start.line - PROBLEM_CONTEXT_LINES);
  const end = Math.min(lineCount, range.end.line + PROBLEM_CONTEXT_LINES + 1);
  const upload = await uploadLines(new vscode.Location(uri, new vscode.Range(first, 0, end, 0)));
  const place = `${toRelativePath(uri)}:${range.start.line + 1}`;
  await askAndSend(connections, uri, [upload], t("Fix this problem at {0}: {1}", place, message.replace(/\s+/g, " ")));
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
  const metadata = { providedCodeActionKinds: [kind] };
  return vscode.languages.registerCodeActionsProvider({ scheme: "file" }, { provideCodeActions }, metadata);
}

async function askAndSend(connections: Connections, uri: vscode.Uri, uploads: Upload[], value = ""): Promise<void> {
  await connections.select(await realpath(uri.fsPath).catch(() => uri.fsPath));
  const prompt = t("Attached: {0}", uploads.map(({ name }) => name).join(", "));
  const text = await askForRequest({ title: t("Send to Superagent"), prompt, value });
  if (text !== undefined) await sendEditorRequest(await connections.current(), text, uploads);
}
