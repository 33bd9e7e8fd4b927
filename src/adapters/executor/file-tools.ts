import { isUtf8 } from "node:buffer";
import type { Stats } from "node:fs";
import { chmod, mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { FileCall } from "../../domain/sessions/device-call";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import { formatCount, truncate } from "../../lib/text";
import { resolveInside } from "../disk/resolve-inside";

const MAX_FILE_BYTES = 20_000_000;
const MAX_SOURCE_BYTES = 1_000_000;
const PAGE_LINES = 2000;
const PAGE_CHARACTERS = 50_000;
const MAX_LINE_CHARACTERS = 2000;
const CUT_LINE_MARKER = /… \[cut: this line has [\d,]+ characters\]$/m;
const BOM = "\ufeff";

export const DRAFT_SUFFIX = ".superagent-draft";

type FileCallOf<Op> = Extract<FileCall, { op: Op }>;

export async function readFilePage(
  worktree: string,
  { path, offset = 1, limit = PAGE_LINES }: FileCallOf<"read">,
): Promise<string> {
  const file = await resolveInside(worktree, path);
  const first = Math.max(1, Math.floor(offset));
  if ((await statExisting(file, path)).isDirectory()) {
    const entries = (await readdir(file, { withFileTypes: true })).filter(({ name }) => name !== ".git");
    const names = entries.map((entry) => `${entry.name}${entry.isDirectory() ? "/" : ""}`).sort();
    return names.length > 0 ? formatPage(names, first, limit) : "[The folder is empty.]";
  }
  const bytes = await readFileBytes(file, path);
  if (bytes.length === 0) return "[The file is empty.]";
  if (bytes.subarray(0, 8000).includes(0))
    throw new UserError(
      `${path} is binary or UTF-16 (${formatCount(bytes.length, "byte")}). Use a command to look at it.`,
    );
  const text = formatPage(
    new TextDecoder()
      .decode(bytes)
      .replace(/\r?\n$/, "")
      .split(/\r?\n/),
    first,
    limit,
  );
  return isUtf8(bytes) ? text : `${text}\n[This file is not UTF-8. Bytes that could not be read show as \uFFFD.]`;
}

export async function readSourceFile(worktree: string, path: string): Promise<string | undefined> {
  const bytes = await resolveInside(worktree, path)
    .then((file) => readFileBytes(file, path))
    .catch(() => undefined);
  return bytes && bytes.length <= MAX_SOURCE_BYTES ? new TextDecoder().decode(bytes) : undefined;
}

export async function writeTextFile(worktree: string, { path, content }: FileCallOf<"write">): Promise<string> {
  const file = await resolveInside(worktree, path);
  const before = (await stat(file).catch(ignoreMissingFile)) ? await readUtf8Text(file, path) : "";
  const cut = CUT_LINE_MARKER.exec(content)?.[0];
  if (cut && before && !before.includes(cut))
    throw new UserError(
      "The content has a line that read cut short, so the rest of that line would be lost. Use edit.",
    );
  const text = matchLineEndingsAndBom(before, content);
  await saveAtomically(file, path, text);
  const kept = text === content ? "" : " It keeps its line endings, and its byte order mark if it had one.";
  return `Wrote ${formatCount(Buffer.byteLength(text), "byte")} to ${path}.${kept}`;
}

/** `read` shows neither a BOM nor line endings, so `content` gets those of the text that it replaces. */
function matchLineEndingsAndBom(before: string, content: string): string {
  const mark = before.startsWith(BOM) && !content.startsWith(BOM) ? BOM : "";
  if (!before.includes("\r\n") || content.includes("\r\n")) return mark + content;
  const endings = new Map<string, string[]>();
  for (const [, line = "", ending = ""] of before.replace(BOM, "").matchAll(/([^\n]*?)(\r?\n)/gy)) {
    if (!endings.has(line)) endings.set(line, []);
    endings.get(line)?.push(ending);
  }
  // Where endings are mixed, a line that stays keeps its own, and a new one takes that of the line above.
  let ending = lineEndingAt(before, 0);
  const lines = content.split("\n");
  const last = lines.pop() ?? "";
  return mark + lines.map((line) => line + (ending = endings.get(line)?.shift() ?? ending)).join("") + last;
}

export async function editTextFile(worktree: string, call: FileCallOf<"edit">): Promise<string> {
  const { path, old, all } = call;
  const file = await resolveInside(worktree, path);
  const text = await readUtf8Text(file, path);
  const matches = findMatches(text, old);
  if (matches.length === 0)
    throw new UserError(
      `old does not occur in ${path}. Read the file, and copy the text exactly, with its indentation.`,
    );
  if (matches.length > 1 && !all)
    throw new UserError(`old occurs ${matches.length} times in ${path}. Include more of its surroundings, or set all.`);
  let edited = "";
  let done = 0;
  for (const { start, end } of matches) {
    edited += text.slice(done, start) + call.new.split(/\r?\n/).join(lineEndingAt(text, start));
    done = end;
  }
  await saveAtomically(file, path, edited + text.slice(done));
  return `Made ${formatCount(matches.length, "replacement")} in ${path}.`;
}

/** Where `old` stands in `text`, with either kind of line ending taken for the other. */
function findMatches(text: string, old: string): { start: number; end: number }[] {
  const plain = text.replaceAll("\r\n", "\n");
  const wanted = old.replaceAll("\r\n", "\n");
  let plainAt = 0;
  let textAt = 0;
  const inText = (index: number): number => {
    for (; plainAt < index; plainAt++) textAt += text.startsWith("\r\n", textAt) ? 2 : 1;
    return textAt;
  };
  const matches = [];
  for (let at = plain.indexOf(wanted); at >= 0; at = plain.indexOf(wanted, at + wanted.length)) {
    matches.push({ start: inText(at), end: inText(at + wanted.length) });
  }
  return matches;
}

function lineEndingAt(text: string, index: number): string {
  const next = text.indexOf("\n", index);
  return text[(next >= 0 ? next : text.lastIndexOf("\n")) - 1] === "\r" ? "\r\n" : "\n";
}

function formatPage(lines: string[], first: number, limit: number): string {
  if (first > lines.length)
    throw new UserError(`offset ${first} is past the end: there are ${formatCount(lines.length, "line")}.`);
  const shown: string[] = [];
  let room = PAGE_CHARACTERS;
  for (const line of lines.slice(first - 1, first - 1 + Math.min(limit, PAGE_LINES))) {
    const text =
      line.length > MAX_LINE_CHARACTERS
        ? `${truncate(line, MAX_LINE_CHARACTERS)} [cut: this line has ${formatCount(line.length, "character")}]`
        : line;
    room -= text.length;
    if (room < 0) break;
    shown.push(text);
  }
  const last = first - 1 + shown.length;
  if (shown.length < lines.length)
    shown.push(
      `[Lines ${first} to ${last} of ${lines.length}.${last < lines.length ? ` Go on with offset ${last + 1}.` : ""}]`,
    );
  return shown.join("\n");
}

async function statExisting(file: string, path: string): Promise<Stats> {
  const stats = await stat(file).catch(ignoreMissingFile);
  if (!stats) throw new UserError(`${path} does not exist.`);
  return stats;
}

async function readFileBytes(file: string, path: string): Promise<Buffer> {
  const stats = await statExisting(file, path);
  if (!stats.isFile()) throw new UserError(`${path} is not an ordinary file.`);
  if (stats.size > MAX_FILE_BYTES)
    throw new UserError(
      `${path} has ${formatCount(stats.size, "byte")}, which is too many for this tool. Use search or a command.`,
    );
  return readFile(file);
}

/** For a change that starts from what `read` has shown. */
async function readUtf8Text(file: string, path: string): Promise<string> {
  const bytes = await readFileBytes(file, path);
  if (isUtf8(bytes) && !bytes.subarray(0, 8000).includes(0)) return bytes.toString();
  throw new UserError(
    `${path} is not UTF-8 text, and this tool could damage it. Change it with a command that keeps its encoding, or delete it first to replace it.`,
  );
}

/** Through a draft, so that neither a crash nor a full disk leaves half a file. */
async function saveAtomically(file: string, path: string, content: string): Promise<void> {
  const before = await stat(file).catch(ignoreMissingFile);
  if (before && !before.isFile()) throw new UserError(`${path} is not an ordinary file.`);
  const draft = file + DRAFT_SUFFIX;
  await mkdir(dirname(file), { recursive: true });
  // A command may have left a link under the draft's name.
  await rm(draft, { force: true });
  try {
    await writeFile(draft, content, { flag: "wx" });
    if (before) await chmod(draft, before.mode);
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}
