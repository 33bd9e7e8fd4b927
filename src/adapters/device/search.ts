import type { FileCall } from "../../domain/device";
import { count, sliceWhole } from "../../domain/text";
import { git, ifNone, pathspecs } from "./git";

const MAX_MATCHES = 100;
const MAX_BYTES = 2_000_000;
const EXCERPT = 240;

/** Git does the matching in its own process, so neither a huge file nor a costly pattern can stall the host. */
export async function search(
  { worktree, gitDir }: { worktree: string; gitDir: string },
  { pattern, glob }: Extract<FileCall, { op: "search" }>,
  signal: AbortSignal,
): Promise<string> {
  const enough = new AbortController();
  const chunks: Buffer[] = [];
  let bytes = 0;
  const onOutput = (chunk: Buffer): void => {
    if (bytes < MAX_BYTES) chunks.push(chunk);
    else enough.abort();
    bytes += chunk.length;
  };
  const args = [
    "grep",
    "--untracked",
    "--no-recurse-submodules",
    "-I",
    "--no-color",
    "--line-number",
    "--column",
    "--null",
    "--perl-regexp",
    "-f",
    "-",
  ];
  await git(worktree, [...args, "--", ...(glob ? pathspecs(glob) : [])], {
    env: { GIT_DIR: gitDir, GIT_WORK_TREE: worktree },
    input: pattern,
    onOutput,
    signal: AbortSignal.any([signal, enough.signal]),
  }).catch((error: unknown) => (enough.signal.aborted ? undefined : ifNone(error)));

  const lines = Buffer.concat(chunks)
    .toString()
    .split("\n")
    .filter((line) => line.split("\0").length >= 4);
  if (lines.length === 0) return "No line matches.";
  const shown = lines.slice(0, MAX_MATCHES).map(format);
  if (lines.length > MAX_MATCHES || enough.signal.aborted) {
    shown.push(`[Cut after ${count(shown.length, "line")}; there are more. Narrow the pattern or the glob.]`);
  }
  return shown.join("\n");
}

function format(line: string): string {
  const [path, number, column, ...rest] = line.split("\0");
  const text = rest.join(" ").trimEnd();
  if (text.length <= EXCERPT) return `${path}:${number}: ${text}`;
  const match = Buffer.from(text).toString("utf8", 0, Number(column) - 1).length;
  const start = Math.max(0, match - EXCERPT / 3);
  return `${path}:${number}: ${sliceWhole(text, start, start + EXCERPT)} [cut from a line of ${count(text.length, "character")}]`;
}
