import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { FileCall } from "../../domain/device";
import { clip, count, sliceWhole } from "../../domain/text";
import { git, type GitOptions, ifNone, pathspecs, splitNul, submodulePaths } from "./git";
import { type Place, skippedFiles } from "./sparse";

const MAX_MATCHES = 100;
const MAX_BYTES = 2_000_000;
const EXCERPT = 240;
const MAX_NAMES = 400;
/** How many paths go on one command line. */
const BATCH = 100;
/** Without the index, git goes into submodules as into any folder, and reads none of their config. */
const ALL_FILES = ["--no-index", "--exclude-standard"];
const GREP = ["grep", "--no-recurse-submodules", "--no-color", "--null", "--perl-regexp"];
const UTF_16_MARK = String.raw`^(\xff\xfe|\xfe\xff)`;

type Git = (args: string[], options?: GitOptions) => Promise<string>;

/** Git does the matching in its own process, so neither a huge file nor a costly pattern can stall the host. */
export async function search(
  place: Place,
  { pattern, glob }: Extract<FileCall, { op: "search" }>,
  signal: AbortSignal,
): Promise<string> {
  const env = { GIT_DIR: place.gitDir, GIT_WORK_TREE: place.worktree };
  const run: Git = async (args, options) =>
    (await git(place.worktree, args, { signal, ...options, env: { ...env, ...options?.env } }).catch(ifNone)) ?? "";
  const paths = glob ? pathspecs(glob) : [];
  const [{ lines, cut }, unsearched] = await Promise.all([
    matches(run, pattern, paths, signal),
    describeUnsearched(run, place, paths),
  ]);
  const found = lines.filter((line) => line.split("\0").length >= 4);
  const binary = lines.flatMap((line) => /^Binary file ([^\0]+) matches$/.exec(line)?.[1] ?? []);
  const shown = found.slice(0, MAX_MATCHES).map(format);
  const ignored = glob && found.length === 0 ? await ignoredPaths(run, paths) : [];
  const notes = [
    (cut || found.length > MAX_MATCHES) &&
      `[Cut after ${count(shown.length, "line")}; there are more. Narrow the pattern or the glob.]`,
    ...note("These match too, but git takes them for binary", binary),
    ...unsearched,
    ...note("Not searched, because git ignores them", ignored),
    found.length === 0 && /\P{ASCII}/u.test(pattern) && "[Only text in UTF-8 can match this pattern.]",
  ];
  return [...(shown.length > 0 ? shown : ["No line matches."]), ...notes].filter(Boolean).join("\n");
}

async function matches(
  run: Git,
  pattern: string,
  paths: string[],
  signal: AbortSignal,
): Promise<{ lines: string[]; cut: boolean }> {
  const enough = new AbortController();
  const chunks: Buffer[] = [];
  let bytes = 0;
  const onOutput = (chunk: Buffer): void => {
    if (bytes < MAX_BYTES) chunks.push(chunk);
    else enough.abort();
    bytes += chunk.length;
  };
  const options = { input: pattern, onOutput, signal: AbortSignal.any([signal, enough.signal]) };
  const grep = (mode: string[], within: string[]): Promise<string> =>
    run([...GREP, ...mode, "--line-number", "--column", "-f", "-", "--", ...within], options);
  try {
    await grep(ALL_FILES, paths);
    // A file that was committed in spite of .gitignore is part of the project, but the first pass leaves it out.
    const forced = splitNul(
      await run(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard", "--", ...paths]),
    );
    const literal = forced.map((path) => `:(literal)${path}`);
    while (literal.length > 0) await grep([], literal.splice(0, BATCH));
  } catch (error) {
    if (!enough.signal.aborted) throw error;
  }
  return { lines: Buffer.concat(chunks).toString().split("\n"), cut: enough.signal.aborted };
}

async function describeUnsearched(run: Git, place: Place, paths: string[]): Promise<string[]> {
  const [utf16, skipped, unfetched] = await Promise.all([
    utf16Files(run, paths),
    skippedFiles(place, paths),
    unfetchedSubmodules(run, place.worktree),
  ]);
  const folders = [...new Set(skipped.map((path) => path.replace(/^((?:[^/]+\/){1,2}).*/s, "$1")))];
  return [
    ...note("Not searched, because they are UTF-16, which a command such as iconv can read", utf16),
    ...note("Not searched, because this sparse worktree leaves them out; `git grep --cached` has them", folders),
    ...note("Not searched, because these submodules have not been fetched", unfetched),
  ];
}

async function utf16Files(run: Git, paths: string[]): Promise<string[]> {
  const args = [...GREP, ...ALL_FILES, "--text", "--max-count=1", "--line-number", "--only-matching"];
  const output = await run([...args, "-e", UTF_16_MARK, "--", ...paths], { env: { LC_ALL: "C" } }).catch(() => "");
  return output.split("\n").flatMap((line) => {
    const [path = "", number] = line.split("\0");
    return number === "1" ? path : [];
  });
}

async function unfetchedSubmodules(run: Git, worktree: string): Promise<string[]> {
  if (!existsSync(join(worktree, ".gitmodules"))) return [];
  const isEmpty = (folder: string): boolean =>
    lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() === true && readdirSync(folder).length === 0;
  return submodulePaths(await run(["ls-files", "--stage", "-z"])).filter((path) => isEmpty(join(worktree, path)));
}

async function ignoredPaths(run: Git, paths: string[]): Promise<string[]> {
  const ignored = splitNul(
    await run(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ...paths]),
  );
  return ignored.slice(0, MAX_NAMES);
}

function note(text: string, paths: string[]): string[] {
  return paths.length > 0 ? [`[${text}: ${clip(paths.join(", "), MAX_NAMES)}]`] : [];
}

function format(line: string): string {
  const [path, number, column, ...rest] = line.split("\0");
  const text = rest.join(" ").trimEnd();
  if (text.length <= EXCERPT) return `${path}:${number}: ${text}`;
  const match = Buffer.from(text).toString("utf8", 0, Number(column) - 1).length;
  const start = Math.max(0, match - EXCERPT / 3);
  return `${path}:${number}: ${sliceWhole(text, start, start + EXCERPT)} [cut from a line of ${count(text.length, "character")}]`;
}
