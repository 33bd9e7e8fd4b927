import { existsSync } from "node:fs";
import { readdir, realpath, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { getErrorMessage } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import { readTextIfExists } from "../disk/read-files";
import { splitNul } from "./formats";
import { GitObjects } from "./objects";
import { runGit, runGitInWorktree } from "./run-git";
import type { TicketWorktree } from "./ticket-worktree";

/** Recorded when a submodule is fetched, because a Worker can later rewrite the file that points to its git folder. */
const FetchedSubmodule = z.object({ path: z.string(), gitDir: z.string(), commit: z.string() });
type FetchedSubmodule = z.infer<typeof FetchedSubmodule>;

const FETCHED_LIST_FILE = "superagent-submodules";
const DESCRIBE_SCRIPT = String.raw`printf '%s\0%s\0%s\0' "$displaypath" "$(git rev-parse --absolute-git-dir)" "$(git rev-parse HEAD)"`;

/** Call this before any command has run in the worktree. Returns a warning if something could not be fetched. */
export async function fetchSubmodules(worktree: TicketWorktree, signal: AbortSignal): Promise<string[]> {
  const { path } = worktree;
  if (!existsSync(join(path, ".gitmodules"))) return [];
  if (await worktree.runGit(["diff-tree", "--name-only", worktree.baseCommit, "HEAD", "--", ".gitmodules"]))
    return ["The Worker has changed .gitmodules, so the submodules were not fetched again."];
  try {
    // Unlike --init, this setting activates the submodules without changing the repository's shared config.
    const config = ["submodule.active=."];
    await runGit(path, ["submodule", "update", "--recursive", "--checkout"], { config, signal });
    return [];
  } catch (error) {
    signal.throwIfAborted();
    const reason = toOneLine(getErrorMessage(error), 400);
    return [`A submodule could not be fetched, so the ticket runs without it. ${reason}`];
  } finally {
    const args = ["submodule", "--quiet", "foreach", "--recursive", DESCRIBE_SCRIPT];
    const output = await runGit(path, args).catch(() => "");
    const entries = [...output.matchAll(/([^\0]+)\0([^\0]+)\0([^\0]*)\0/g)];
    const fetched = entries.map(([, path, gitDir, commit]) => ({ path, gitDir, commit }));
    await writeFile(join(worktree.gitDir, FETCHED_LIST_FILE), JSON.stringify(fetched));
  }
}

/** Returns the submodules that `fetchSubmodules` recorded, including nested ones. */
export async function readFetchedSubmodules({ gitDir }: TicketWorktree): Promise<FetchedSubmodule[]> {
  const text = await readTextIfExists(gitDir, FETCHED_LIST_FILE);
  return text ? z.array(FetchedSubmodule).parse(JSON.parse(text)) : [];
}

/** Lists the changes inside submodules, which the ticket's commits cannot hold. No job may be running. */
export async function listSubmoduleChanges(worktree: TicketWorktree): Promise<string[]> {
  if (![join(worktree.path, ".gitmodules"), join(worktree.gitDir, FETCHED_LIST_FILE)].some(existsSync)) return [];
  const root = await realpath(worktree.path);
  const allFetched = await readFetchedSubmodules(worktree);
  const changes: string[] = [];
  for (const path of await worktree.listSubmodules()) {
    const fetched = allFetched.filter((submodule) => `${submodule.path}/`.startsWith(`${path}/`));
    for (const submodule of fetched) changes.push(...(await listChangesInFetched(root, submodule)));
    if (fetched.length === 0) changes.push(...(await listFilesInUnfetched(root, path)));
  }
  return changes;
}

async function listChangesInFetched(root: string, { path, gitDir, commit }: FetchedSubmodule): Promise<string[]> {
  const worktree = join(root, path);
  const isInPlace = (await realpath(join(worktree, ".git")).catch(() => undefined)) === join(worktree, ".git");
  if (!isInPlace) return [path];
  const options = { env: { GIT_OPTIONAL_LOCKS: "0" }, config: await new GitObjects(gitDir).readFilterOverrides() };
  const git = (...args: string[]): Promise<string> => runGitInWorktree({ worktree, gitDir }, args, options);
  const flags = ["--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];
  const [status, head] = await Promise.all([git("status", ...flags), git("rev-parse", "HEAD")]);
  return [...(head === commit ? [] : [path]), ...splitNul(status).map((line) => `${path}/${line.slice(3)}`)];
}

/** A submodule that was not fetched is an empty folder. If it has a `.git` file, a person has fetched it since. */
async function listFilesInUnfetched(root: string, path: string): Promise<string[]> {
  const entries = await readdir(join(root, path), { withFileTypes: true }).catch(() => []);
  if (entries.some((entry) => entry.name === ".git" && entry.isFile())) return [];
  return entries.filter(({ name }) => name !== ".git").map(({ name }) => `${path}/${name}`);
}
