import { realpath, stat } from "node:fs/promises";
import * as vscode from "vscode";
import * as z from "zod";
import { readUpload } from "../../adapters/disk/upload";
import type { Upload } from "../../domain/messages/attachment";
import { t } from "../ui/l10n";
import type { WindowConnections } from "../window/connections";
import { askForRequest, sendEditorRequest } from "./send";

/** The lines around a problem that go with it. */
const PROBLEM_CONTEXT_LINES = 5;
/** What Chat adds by itself for its own agent. A Worker reads the project's instructions from its worktree. */
const AUTOMATIC_REFERENCE = /^vscode\.(instructions|prompt|customizations)/;

/** A pasted picture. Its class is not in the stable API. */
const PastedPicture = z.object({
  mimeType: z.string(),
  data: z.custom<() => Thenable<Uint8Array>>((data) => typeof data === "function"),
});

const toRelativePath = (uri: vscode.Uri): string => vscode.workspace.asRelativePath(uri, false);

function createUpload(name: string, content: string | Uint8Array): Upload {
  return { name, base64: Buffer.from(content).toString("base64") };
}

async function uploadLines({ uri, range: { start, end } }: vscode.Location): Promise<Upload> {
  const last = end.character === 0 && end.line > start.line ? end.line - 1 : end.line;
  const text = (await vscode.workspace.openTextDocument(uri)).getText(new vscode.Range(start.line, 0, last + 1, 0));
  return createUpload(`${toRelativePath(uri)}:${start.line + 1}${last > start.line ? `-${last + 1}` : ""}`, text);
}

/** As the person sees it, unsaved changes included. Of a folder, the names in it. */
async function uploadFileOrFolder(uri: vscode.Uri): Promise<Upload> {
  const open = vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
  if (open || uri.scheme !== "file")
    return createUpload(toRelativePath(uri), open?.getText() ?? (await vscode.workspace.fs.readFile(uri)));
  if (!(await stat(uri.fsPath)).isDirectory()) return readUpload(uri.fsPath, toRelativePath(uri));
  return createUpload(
    `${toRelativePath(uri)}/`,
    (await vscode.workspace.fs.readDirectory(uri)).map(([name]) => name).join("\n"),
  );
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

/** From the explorer it gets the clicked and the selected files. From an editor it takes the selection, or else the file. */
export async function sendEditorContext(
  connections: WindowConnections,
  clicked: unknown,
  selected: unknown,
): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const files = Array.isArray(selected) ? selected.filter((one) => one instanceof vscode.Uri) : [];
  const uri = clicked instanceof vscode.Uri ? clicked : editor?.document.uri;
  if (!uri) return void vscode.window.showInformationMessage(t("Open a file, or select some text, first."));
  const selection =
    files.length === 0 && editor?.document.uri.toString() === uri.toString() ? editor.selection : undefined;
  const uploads =
    selection && !selection.isEmpty
      ? [await uploadLines(new vscode.Location(uri, selection))]
      : await Promise.all((files.length > 0 ? files : [uri]).map(uploadFileOrFolder));
  await askAndSend(connections, uri, uploads, "");
}

export async function sendProblem(
  connections: WindowConnections,
  uri: vscode.Uri,
  { range, message }: vscode.Diagnostic,
): Promise<void> {
  const { lineCount } = await vscode.workspace.openTextDocument(uri);
  const around = new vscode.Range(
    Math.max(0, range.start.line - PROBLEM_CONTEXT_LINES),
    0,
    Math.min(lineCount, range.end.line + PROBLEM_CONTEXT_LINES + 1),
    0,
  );
  const text = t(
    "Fix this problem at {0}: {1}",
    `${toRelativePath(uri)}:${range.start.line + 1}`,
    message.replace(/\s+/g, " "),
  );
  await askAndSend(connections, uri, [await uploadLines(new vscode.Location(uri, around))], text);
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

async function askAndSend(
  connections: WindowConnections,
  uri: vscode.Uri,
  uploads: Upload[],
  value: string,
): Promise<void> {
  await connections.select(await realpath(uri.fsPath).catch(() => uri.fsPath));
  const prompt = t("Attached: {0}", uploads.map(({ name }) => name).join(", "));
  const text = await askForRequest({ title: t("Send to Superagent"), prompt, value });
  if (text !== undefined) await sendEditorRequest(connections, { text, uploads });
}
