// The text formats of git's arguments, input and output.

/** Lets `git add` take a file outside a sparse checkout's folders. Files that were left out stay as they are. */
export const SPARSE_CHECKOUT_OFF = "core.sparseCheckout=false";

const STATUS_SCOPE_FLAGS = ["--untracked-files=all", "--no-renames", "--no-ahead-behind"];
/** The `git status` command whose output `parseStatus` reads. */
export const STATUS_ARGS = ["status", "--porcelain=v2", "--branch", "-z", ...STATUS_SCOPE_FLAGS];
/** An untracked path, or else a code, the six fields of a change or the eight of a conflict, and a path. */
const STATUS_LINE = /^(?:\?|[1u] (..)(?:(?<=^1 ..)(?: \S+){6}|(?<=^u ..)(?: \S+){8})) (.+)$/s;

export interface GitStatus {
  /** Undefined if HEAD names a branch that has no commit, or that has been deleted. */
  head: string | undefined;
  branch: string | undefined;
  files: { code: string; path: string }[];
  /** A path that ends in a slash is a nested repository, which git cannot add as files. */
  untracked: string[];
}

export function parseStatus(output: string): GitStatus {
  const lines = splitNul(output);
  const head = /^# branch\.oid ([0-9a-f]+)$/.exec(lines[0] ?? "")?.[1];
  const branch = lines[1]?.slice("# branch.head ".length);
  const files = lines.flatMap((line) => {
    const [, code = "??", path] = STATUS_LINE.exec(line) ?? [];
    return path ? { code, path } : [];
  });
  const untracked = files.filter(({ code }) => code === "??").map(({ path }) => path);
  return { head, branch: branch === "(detached)" ? undefined : branch, files, untracked };
}

/** Reads the output of `git ls-files --stage -z`. */
export function parseSubmodulePaths(output: string): string[] {
  return splitNul(output).flatMap((line) => /^160000 \w+ \d\t([^]+)/.exec(line)?.[1] ?? []);
}

export function splitNul(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

export function joinNul(items: string[]): string {
  return items.map((item) => `${item}\0`).join("");
}

export function addAllArgs(excludedPaths: string[]): string[] {
  return ["add", "--all", "--", ".", ...excludedPaths.map((path) => `:(exclude,literal)${path}`)];
}

/** Git's own globs have no braces, and match a bare name only in the top folder. */
export function globToPathspecs(glob: string): string[] {
  const [braces = "", choices] = /\{([^{}]*)\}/.exec(glob) ?? [];
  if (choices) return choices.split(",").flatMap((choice) => globToPathspecs(glob.replace(braces, () => choice)));
  return glob.includes("/") || glob === "." ? [`:(glob)${glob}`] : [`:(glob)**/${glob}`, `:(glob)**/${glob}/**`];
}

/** A whole SHA-1 or SHA-256 id. */
export const OBJECT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;
