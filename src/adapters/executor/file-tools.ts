// The Worker's `read`, `write` and `edit` tools. `path` is always what the model wrote, and `file` its real location.
import { isUtf8 } from "node:buffer";
import { lstatSync, type Stats, statSync } from "node:fs";
import { chmod, mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { FileCall } from "../../domain/sessions/device-call";
import { UserError } from "../../lib/errors";
import { formatCount, truncate } from "../../lib/text";
import { DRAFT_SUFFIX, resolveInside } from "../disk/worktree-paths";
import { describeNearMatch } from "./near-match";

const MAX_FILE_BYTES = 20_000_000;
const PAGE_LINES = 2000;
const PAGE_CHARACTERS = 50_000;
const MAX_LINE_CHARACTERS = 2000;
const CUT_LINE_MARKER = /… \[cut: this line has [\d,]+ characters\]$/m;
const BOM = "\ufeff";

export type FileCallOf<Op> = Extract<FileCall, { op: Op }>;

export async function readFilePage(worktree: string, call: FileCallOf<"read">): Promise<string> {
  const { path } = call;
  const file = resolveInside(worktree, path);
  if (findStats(file)?.isDirectory()) {
    const entries = (await readdir(file, { withFileTypes: true })).filter(({ name }) => name !== ".git");
    const names = entries.map((entry) => `${entry.name}${entry.isDirectory() ? "/" : ""}`).sort();
    return names.length > 0 ? formatPage(names, call) : "[The folder is empty.]";
  }
  const bytes = await readFileBytes(file, path);
  if (bytes.length === 0) return "[The file is empty.]";
  const size = formatCount(bytes.length, "byte");
  if (isBinary(bytes)) throw new UserError(`${path} is binary or UTF-16 (${size}). Use a command to look at it.`);
  const text = new TextDecoder().decode(bytes).replace(/\r?\n$/, "");
  const page = formatPage(text.split(/\r?\n/), call);
  return isUtf8(bytes) ? page : `${page}\n[This file is not UTF-8. Bytes that could not be read show as \uFFFD.]`;
}

export async function writeTextFile(worktree: string, { path, content }: FileCallOf<"write">): Promise<string> {
  const file = resolveInside(worktree, path);
  const oldText = findStats(file) ? await readUtf8Text(file, path) : "";
  const cutMarker = CUT_LINE_MARKER.exec(content)?.[0];
  if (cutMarker && oldText && !oldText.includes(cutMarker))
    throw new UserError(
      "The content has a line that read cut short, so the rest of that line would be lost. Use edit.",
    );
  const newText = matchLineEndingsAndBom(oldText, content);
  await saveAtomically(file, path, newText);
  const note = newText === content ? "" : " It keeps its line endings, and its byte order mark if it had one.";
  return `Wrote ${formatCount(Buffer.byteLength(newText), "byte")} to ${path}.${note}`;
}

export async function editTextFile(worktree: string, call: FileCallOf<"edit">): Promise<string> {
  const { path } = call;
  const file = resolveInside(worktree, path);
  const text = await readUtf8Text(file, path);
  const matches = findMatches(text, call.old);
  if (matches.length === 0) {
    const advice =
      describeNearMatch(text, call.old) ?? "Read the file, and copy the text exactly, with its indentation.";
    throw new UserError(`old does not occur in ${path}. ${advice}`);
  }
  if (matches.length > 1 && !call.all)
    throw new UserError(`old occurs ${matches.length} times in ${path}. Include more of its surroundings, or set all.`);
  let edited = "";
  let copiedUpTo = 0;
  for (const { start, end } of matches) {
    edited += text.slice(copiedUpTo, start) + call.new.split(/\r?\n/).join(lineEndingAt(text, start));
    copiedUpTo = end;
  }
  await saveAtomically(file, path, edited + text.slice(copiedUpTo));
  return `Made ${formatCount(matches.length, "replacement")} in ${path}.`;
}

/** The `read` tool shows neither a BOM nor line endings, so new content gets those of the text that it replaces. */
function matchLineEndingsAndBom(oldText: string, content: string): string {
  const bom = oldText.startsWith(BOM) && !content.startsWith(BOM) ? BOM : "";
  if (!oldText.includes("\r\n") || content.includes("\r\n")) return bom + content;
  const endingsByLine = new Map<string, string[]>();
  for (const [, line = "", ending = ""] of oldText.replace(BOM, "").matchAll(/([^\n]*?)(\r?\n)/gy)) {
    if (!endingsByLine.has(line)) endingsByLine.set(line, []);
    endingsByLine.get(line)?.push(ending);
  }
  // Where endings are mixed, an unchanged line keeps its own, and a new line takes that of the line above.
  let ending = lineEndingAt(oldText, 0);
  const restored = content.replace(/([^\n]*)\n/gy, (_match, line: string) => {
    ending = endingsByLine.get(line)?.shift() ?? ending;
    return line + ending;
  });
  return bom + restored;
}

/** Finds each occurrence of `needle` in `text`. CRLF and LF match each other. */
function findMatches(text: string, needle: string): { start: number; end: number }[] {
  const lfText = text.replaceAll("\r\n", "\n");
  const lfNeedle = needle.replaceAll("\r\n", "\n");
  let lfIndex = 0;
  let textIndex = 0;
  const toTextIndex = (index: number): number => {
    for (; lfIndex < index; lfIndex++) textIndex += text.startsWith("\r\n", textIndex) ? 2 : 1;
    return textIndex;
  };
  const matches = [];
  for (let at = lfText.indexOf(lfNeedle); at >= 0; at = lfText.indexOf(lfNeedle, at + lfNeedle.length))
    matches.push({ start: toTextIndex(at), end: toTextIndex(at + lfNeedle.length) });
  return matches;
}

function lineEndingAt(text: string, index: number): string {
  const nextNewline = text.indexOf("\n", index);
  return text[(nextNewline >= 0 ? nextNewline : text.lastIndexOf("\n")) - 1] === "\r" ? "\r\n" : "\n";
}

function formatPage(lines: string[], { offset = 1, limit = PAGE_LINES }: FileCallOf<"read">): string {
  const first = Math.max(1, Math.floor(offset));
  if (first > lines.length)
    throw new UserError(`offset ${first} is past the end: there are ${formatCount(lines.length, "line")}.`);
  const page: string[] = [];
  let charactersLeft = PAGE_CHARACTERS;
  for (const line of lines.slice(first - 1, first - 1 + Math.min(limit, PAGE_LINES))) {
    let text = truncate(line, MAX_LINE_CHARACTERS);
    if (line.length > MAX_LINE_CHARACTERS) text += ` [cut: this line has ${formatCount(line.length, "character")}]`;
    charactersLeft -= text.length;
    if (charactersLeft < 0) break;
    page.push(text);
  }
  const last = first - 1 + page.length;
  const nextPage = last < lines.length ? ` Go on with offset ${last + 1}.` : "";
  if (page.length < lines.length) page.push(`[Lines ${first} to ${last} of ${lines.length}.${nextPage}]`);
  return page.join("\n");
}

function isBinary(bytes: Buffer): boolean {
  return bytes.subarray(0, 8000).includes(0);
}

function findStats(file: string): Stats | undefined {
  return statSync(file, { throwIfNoEntry: false });
}

async function readFileBytes(file: string, path: string): Promise<Buffer> {
  const stats = findStats(file);
  if (!stats) throw new UserError(`${path} does not exist.`);
  if (!stats.isFile()) throw new UserError(`${path} is not an ordinary file.`);
  if (stats.size <= MAX_FILE_BYTES) return readFile(file);
  const size = formatCount(stats.size, "byte");
  throw new UserError(`${path} has ${size}, which is too many for this tool. Use search or a command.`);
}

async function readUtf8Text(file: string, path: string): Promise<string> {
  const bytes = await readFileBytes(file, path);
  if (isUtf8(bytes) && !isBinary(bytes)) return bytes.toString();
  throw new UserError(
    `${path} is not UTF-8 text, and this tool could damage it. Change it with a command that keeps its encoding, or delete it first to replace it.`,
  );
}

/** Writes a draft and renames it, so that neither a crash nor a full disk leaves half a file. */
async function saveAtomically(file: string, path: string, content: string): Promise<void> {
  const oldStats = findStats(file);
  if (oldStats && !oldStats.isFile()) throw new UserError(`${path} is not an ordinary file.`);
  const draft = file + DRAFT_SUFFIX;
  if (!findStats(dirname(file))) await mkdir(dirname(file), { recursive: true });
  // A command may have left a link under the draft's name.
  if (lstatSync(draft, { throwIfNoEntry: false })) await rm(draft, { force: true });
  try {
    await writeFile(draft, content, { flag: "wx" });
    if (oldStats) await chmod(draft, oldStats.mode);
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}
