import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { FileCall } from "../../domain/sessions/device-call";
import { formatCount, sliceWholeCharacters, truncate } from "../../lib/text";
import {
  type GitOptions,
  globToPathspecs,
  ignoreExitCodeOne,
  parseSubmodulePaths,
  runGit,
  splitNul,
} from "../git/run-git";
import { listSkippedFiles, type WorktreePaths } from "../git/sparse-checkout";

const MAX_MATCHES = 100;
const MAX_OUTPUT_BYTES = 2_000_000;
const EXCERPT_CHARACTERS = 240;
const MAX_NAMES = 400;
/** How many paths go on one command line. */
const PATHS_PER_COMMAND = 100;
/** Without the index, git goes into submodules as into any folder, and reads none of their config. */
const ALL_FILES_FLAGS = ["--no-index", "--exclude-standard"];
const GREP_ARGS = ["grep", "--no-recurse-submodules", "--no-color", "--null", "--perl-regexp"];
const UTF_16_BOM_PATTERN = String.raw`^(\xff\xfe|\xfe\xff)`;

type RunGitInWorktree = (args: string[], options?: GitOptions) => Promise<string>;

/** Git does the matching in its own process, so neither a huge file nor a costly pattern can stall the host. */
export async function searchWorktree(
  place: WorktreePaths,
  { pattern, glob }: Extract<FileCall, { op: "search" }>,
  signal: AbortSignal,
): Promise<string> {
  const env = { GIT_DIR: place.gitDir, GIT_WORK_TREE: place.worktree };
  const run: RunGitInWorktree = async (args, options) =>
    (await runGit(place.worktree, args, { signal, ...options, env: { ...env, ...options?.env } }).catch(
      ignoreExitCodeOne,
    )) ?? "";
  const paths = glob ? globToPathspecs(glob) : [];
  const [{ lines, cut }, unsearched] = await Promise.all([
    grepLines(run, pattern, paths, signal),
    describeUnsearched(run, place, paths),
  ]);
  const found = lines.filter((line) => line.split("\0").length >= 4);
  const binary = lines.flatMap((line) => /^Binary file ([^\0]+) matches$/.exec(line)?.[1] ?? []);
  const shown = found.slice(0, MAX_MATCHES).map(formatMatch);
  const ignored = glob && found.length === 0 ? await findIgnoredPaths(run, paths) : [];
  const notes = [
    (cut || found.length > MAX_MATCHES) &&
      `[Cut after ${formatCount(shown.length, "line")}; there are more. Narrow the pattern or the glob.]`,
    ...formatPathsNote("These match too, but git takes them for binary", binary),
    ...unsearched,
    ...formatPathsNote("Not searched, because git ignores them", ignored),
    found.length === 0 && /\P{ASCII}/u.test(pattern) && "[Only text in UTF-8 can match this pattern.]",
  ];
  return [...(shown.length > 0 ? shown : ["No line matches."]), ...notes].filter(Boolean).join("\n");
}

async function grepLines(
  run: RunGitInWorktree,
  pattern: string,
  paths: string[],
  signal: AbortSignal,
): Promise<{ lines: string[]; cut: boolean }> {
  const enough = new AbortController();
  const chunks: Buffer[] = [];
  let bytes = 0;
  const onOutput = (chunk: Buffer): void => {
    if (bytes < MAX_OUTPUT_BYTES) chunks.push(chunk);
    else enough.abort();
    bytes += chunk.length;
  };
  const options = { input: pattern, onOutput, signal: AbortSignal.any([signal, enough.signal]) };
  const grep = (mode: string[], within: string[]): Promise<string> =>
    run([...GREP_ARGS, ...mode, "--line-number", "--column", "-f", "-", "--", ...within], options);
  try {
    await grep(ALL_FILES_FLAGS, paths);
    // A file that was committed in spite of .gitignore is part of the project, but the first pass leaves it out.
    const forced = splitNul(
      await run(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard", "--", ...paths]),
    );
    const literal = forced.map((path) => `:(literal)${path}`);
    while (literal.length > 0) await grep([], literal.splice(0, PATHS_PER_COMMAND));
  } catch (error) {
    if (!enough.signal.aborted) throw error;
  }
  return { lines: Buffer.concat(chunks).toString().split("\n"), cut: enough.signal.aborted };
}

async function describeUnsearched(run: RunGitInWorktree, place: WorktreePaths, paths: string[]): Promise<string[]> {
  const [utf16, skipped, unfetched] = await Promise.all([
    findUtf16Files(run, paths),
    listSkippedFiles(place, paths),
    findUnfetchedSubmodules(run, place.worktree),
  ]);
  const folders = [...new Set(skipped.map((path) => path.replace(/^((?:[^/]+\/){1,2}).*/s, "$1")))];
  return [
    ...formatPathsNote("Not searched, because they are UTF-16, which a command such as iconv can read", utf16),
    ...formatPathsNote(
      "Not searched, because this sparse worktree leaves them out; `git grep --cached` has them",
      folders,
    ),
    ...formatPathsNote("Not searched, because these submodules have not been fetched", unfetched),
  ];
}

async function findUtf16Files(run: RunGitInWorktree, paths: string[]): Promise<string[]> {
  const args = [...GREP_ARGS, ...ALL_FILES_FLAGS, "--text", "--max-count=1", "--line-number", "--only-matching"];
  const output = await run([...args, "-e", UTF_16_BOM_PATTERN, "--", ...paths], { env: { LC_ALL: "C" } }).catch(
    () => "",
  );
  return output.split("\n").flatMap((line) => {
    const [path = "", number] = line.split("\0");
    return number === "1" ? path : [];
  });
}

async function findUnfetchedSubmodules(run: RunGitInWorktree, worktree: string): Promise<string[]> {
  if (!existsSync(join(worktree, ".gitmodules"))) return [];
  const isEmpty = (folder: string): boolean =>
    lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() === true && readdirSync(folder).length === 0;
  return parseSubmodulePaths(await run(["ls-files", "--stage", "-z"])).filter((path) => isEmpty(join(worktree, path)));
}

async function findIgnoredPaths(run: RunGitInWorktree, paths: string[]): Promise<string[]> {
  const ignored = splitNul(
    await run(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ...paths]),
  );
  return ignored.slice(0, MAX_NAMES);
}

function formatPathsNote(text: string, paths: string[]): string[] {
  return paths.length > 0 ? [`[${text}: ${truncate(paths.join(", "), MAX_NAMES)}]`] : [];
}

function formatMatch(line: string): string {
  const [path, number, column, ...rest] = line.split("\0");
  const text = rest.join(" ").trimEnd();
  if (text.length <= EXCERPT_CHARACTERS) return `${path}:${number}: ${text}`;
  const match = Buffer.from(text).toString("utf8", 0, Number(column) - 1).length;
  const start = Math.max(0, match - EXCERPT_CHARACTERS / 3);
  return `${path}:${number}: ${sliceWholeCharacters(text, start, start + EXCERPT_CHARACTERS)} [cut from a line of ${formatCount(text.length, "character")}]`;
}
