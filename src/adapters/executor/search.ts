import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { formatCount, sliceWholeCharacters, truncate } from "../../lib/text";
import { globToPathspecs, parseSubmodulePaths, splitNul } from "../git/formats";
import { type GitOptions, ignoreExitCodeOne, runGitInWorktree, type WorktreePaths } from "../git/run-git";
import { listSkippedFiles } from "../git/sparse-checkout";
import type { FileCallOf } from "./file-tools";

const MAX_MATCHES = 100;
const MAX_OUTPUT_BYTES = 2_000_000;
const EXCERPT_CHARACTERS = 240;
const MAX_NOTE_CHARACTERS = 400;
const PATHS_PER_COMMAND = 100;
/** Without the index, git searches a submodule like any folder, and does not read the submodule's config. */
const ALL_FILES_FLAGS = ["--no-index", "--exclude-standard"];
const GREP_ARGS = ["grep", "--no-recurse-submodules", "--no-color", "--null", "--perl-regexp", "--line-number"];
const LIST_IGNORED_ARGS = ["ls-files", "-z", "--ignored", "--exclude-standard"];
const UTF_16_BOM_PATTERN = String.raw`^(\xff\xfe|\xfe\xff)`;

/** Runs git for a search, where exit code 1 only means that nothing matches. */
type SearchGit = (args: string[], options?: GitOptions) => Promise<string>;

/** The Worker's `search` tool. Git does the matching, so neither a huge file nor a slow pattern stalls this process. */
export async function searchWorktree(
  paths: WorktreePaths,
  { pattern, glob }: FileCallOf<"search">,
  signal: AbortSignal,
): Promise<string> {
  const git: SearchGit = async (args, options) =>
    (await runGitInWorktree(paths, args, { signal, ...options }).catch(ignoreExitCodeOne)) ?? "";
  const pathspecs = glob ? globToPathspecs(glob) : [];
  const [{ lines, wasCut }, utf16Files, skippedFiles, unfetchedSubmodules] = await Promise.all([
    grepLines(git, pattern, pathspecs, signal),
    findUtf16Files(git, pathspecs),
    listSkippedFiles(paths, pathspecs),
    findUnfetchedSubmodules(git, paths.worktree),
  ]);
  const matches = lines.filter((line) => line.split("\0").length >= 4);
  const shown = matches.slice(0, MAX_MATCHES).map(formatMatch);
  const binaryFiles = lines.flatMap((line) => /^Binary file ([^\0]+) matches$/.exec(line)?.[1] ?? []);
  const skippedFolders = [...new Set(skippedFiles.map((path) => path.replace(/^((?:[^/]+\/){1,2}).*/s, "$1")))];
  const ignoredFiles =
    glob && matches.length === 0 ? splitNul(await git([...LIST_IGNORED_ARGS, "--others", "--", ...pathspecs])) : [];
  const notes = [
    (wasCut || matches.length > MAX_MATCHES) &&
      `[Cut after ${formatCount(shown.length, "line")}; there are more. Narrow the pattern or the glob.]`,
    formatNote("These match too, but git takes them for binary", binaryFiles),
    formatNote("Not searched, because they are UTF-16, which a command such as iconv can read", utf16Files),
    formatNote(
      "Not searched, because this sparse worktree leaves them out; `git grep --cached` has them",
      skippedFolders,
    ),
    formatNote("Not searched, because these submodules have not been fetched", unfetchedSubmodules),
    formatNote("Not searched, because git ignores them", ignoredFiles),
    matches.length === 0 && /\P{ASCII}/u.test(pattern) && "[Only text in UTF-8 can match this pattern.]",
  ];
  return [shown.join("\n") || "No line matches.", ...notes].filter(Boolean).join("\n");
}

/** Returns the lines that `git grep` prints. A match has a path, a line number, a column and text, split by NUL. */
async function grepLines(
  git: SearchGit,
  pattern: string,
  pathspecs: string[],
  signal: AbortSignal,
): Promise<{ lines: string[]; wasCut: boolean }> {
  const outputLimit = new AbortController();
  const chunks: Buffer[] = [];
  let totalBytes = 0;
  const onOutput = (chunk: Buffer): void => {
    if (totalBytes < MAX_OUTPUT_BYTES) chunks.push(chunk);
    else outputLimit.abort();
    totalBytes += chunk.length;
  };
  const options = { input: pattern, onOutput, signal: AbortSignal.any([signal, outputLimit.signal]) };
  const grep = (flags: string[], within: string[]): Promise<string> =>
    git([...GREP_ARGS, ...flags, "--column", "-f", "-", "--", ...within], options);
  try {
    await grep(ALL_FILES_FLAGS, pathspecs);
    // A file that was committed in spite of .gitignore is part of the project, but the first pass leaves it out.
    const ignoredButTracked = splitNul(await git([...LIST_IGNORED_ARGS, "--cached", "--", ...pathspecs]));
    const remaining = ignoredButTracked.map((path) => `:(literal)${path}`);
    while (remaining.length > 0) await grep([], remaining.splice(0, PATHS_PER_COMMAND));
  } catch (error) {
    if (!outputLimit.signal.aborted) throw error;
  }
  return { lines: Buffer.concat(chunks).toString().split("\n"), wasCut: outputLimit.signal.aborted };
}

async function findUtf16Files(git: SearchGit, pathspecs: string[]): Promise<string[]> {
  const args = [
    ...GREP_ARGS,
    ...ALL_FILES_FLAGS,
    "--text",
    "--max-count=1",
    "--only-matching",
    "-e",
    UTF_16_BOM_PATTERN,
  ];
  const output = await git([...args, "--", ...pathspecs], { env: { LC_ALL: "C" } }).catch(() => "");
  const matches = output.split("\n").map((line) => line.split("\0"));
  return matches.flatMap(([path = "", lineNumber]) => (lineNumber === "1" ? path : []));
}

async function findUnfetchedSubmodules(git: SearchGit, worktree: string): Promise<string[]> {
  if (!existsSync(join(worktree, ".gitmodules"))) return [];
  const isEmpty = (folder: string): boolean =>
    lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() === true && readdirSync(folder).length === 0;
  return parseSubmodulePaths(await git(["ls-files", "--stage", "-z"])).filter((path) => isEmpty(join(worktree, path)));
}

function formatNote(heading: string, paths: string[]): string {
  return paths.length > 0 ? `[${heading}: ${truncate(paths.join(", "), MAX_NOTE_CHARACTERS)}]` : "";
}

function formatMatch(grepLine: string): string {
  const [path, lineNumber, byteColumn, ...rest] = grepLine.split("\0");
  const text = rest.join(" ").trimEnd();
  if (text.length <= EXCERPT_CHARACTERS) return `${path}:${lineNumber}: ${text}`;
  const matchIndex = Buffer.from(text).toString("utf8", 0, Number(byteColumn) - 1).length;
  const start = Math.max(0, matchIndex - EXCERPT_CHARACTERS / 3);
  const excerpt = sliceWholeCharacters(text, start, start + EXCERPT_CHARACTERS);
  return `${path}:${lineNumber}: ${excerpt} [cut from a line of ${formatCount(text.length, "character")}]`;
}
