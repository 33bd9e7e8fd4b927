import { existsSync } from "node:fs";
import { readdir, readFile, realpath, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { getErrorMessage, ignoreMissingFile } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import { readFilterOverrides, runGit, splitNul } from "./run-git";
import type { TicketWorktree } from "./ticket-worktree";

/** A submodule as it was fetched. It is recorded then, because a Worker can rewrite what says where its git folder is. */
const FetchedSubmodule = z.object({ path: z.string(), gitDir: z.string(), commit: z.string() });
export type FetchedSubmodule = z.infer<typeof FetchedSubmodule>;

const FETCHED_LIST_FILE = "superagent-submodules";
const DESCRIBE_SUBMODULE_SCRIPT = String.raw`printf '%s\0%s\0%s\0' "$displaypath" "$(git rev-parse --absolute-git-dir)" "$(git rev-parse HEAD)"`;

/** For a checkout in which nothing has run yet. Returns a warning for what could not be fetched. */
export async function fetchSubmodules(tree: TicketWorktree, signal: AbortSignal): Promise<string[]> {
  const { path } = tree;
  if (!existsSync(join(path, ".gitmodules"))) return [];
  if (await tree.runGit(["diff-tree", "--name-only", tree.baseCommit, "HEAD", "--", ".gitmodules"]))
    return ["The Worker has changed .gitmodules, so the submodules were not fetched again."];
  try {
    // Marking them active for this command, unlike --init, leaves the repository's shared config alone.
    await runGit(path, ["submodule", "update", "--recursive", "--checkout"], {
      config: ["submodule.active=."],
      signal,
    });
    return [];
  } catch (error) {
    signal.throwIfAborted();
    return [
      `A submodule could not be fetched, so the ticket runs without it. ${toOneLine(getErrorMessage(error), 400)}`,
    ];
  } finally {
    const listed = await runGit(path, [
      "submodule",
      "--quiet",
      "foreach",
      "--recursive",
      DESCRIBE_SUBMODULE_SCRIPT,
    ]).catch(() => "");
    const fetched = [...listed.matchAll(/([^\0]+)\0([^\0]+)\0([^\0]*)\0/g)];
    const record = fetched.map(([, path, gitDir, commit]) => ({ path, gitDir, commit }));
    await writeFile(join(tree.gitDir, FETCHED_LIST_FILE), JSON.stringify(record));
  }
}

/** Nested ones too. */
export async function readFetchedSubmodules({ gitDir }: TicketWorktree): Promise<FetchedSubmodule[]> {
  const text = await readFile(join(gitDir, FETCHED_LIST_FILE), "utf8").catch(ignoreMissingFile);
  return text ? z.array(FetchedSubmodule).parse(JSON.parse(text)) : [];
}

/** What has changed inside the submodules, none of which a commit of the ticket can hold. No job may be running. */
export async function listSubmoduleChanges(tree: TicketWorktree): Promise<string[]> {
  if (![join(tree.path, ".gitmodules"), join(tree.gitDir, FETCHED_LIST_FILE)].some(existsSync)) return [];
  const [paths, fetched, root] = await Promise.all([
    tree.listSubmodules(),
    readFetchedSubmodules(tree),
    realpath(tree.path),
  ]);
  const changes: string[] = [];
  for (const path of paths) {
    const known = fetched.filter((one) => `${one.path}/`.startsWith(`${path}/`));
    for (const submodule of known) changes.push(...(await listChangesInFetched(root, submodule)));
    if (known.length === 0) changes.push(...(await listFilesInUnfetched(root, path)));
  }
  return changes;
}

async function listChangesInFetched(root: string, { path, gitDir, commit }: FetchedSubmodule): Promise<string[]> {
  const folder = join(root, path);
  const isInPlace = (await realpath(join(folder, ".git")).catch(() => undefined)) === join(folder, ".git");
  if (!isInPlace) return [path];
  const options = {
    env: { GIT_DIR: gitDir, GIT_WORK_TREE: folder, GIT_OPTIONAL_LOCKS: "0" },
    config: await readFilterOverrides(gitDir),
  };
  const status = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];
  const [files, head] = await Promise.all([
    runGit(folder, status, options),
    runGit(folder, ["rev-parse", "HEAD"], options),
  ]);
  return [...(head === commit ? [] : [path]), ...splitNul(files).map((line) => `${path}/${line.slice(3)}`)];
}

/** A submodule that was not fetched is an empty folder, unless a person has fetched it since, which leaves a `.git` file. */
async function listFilesInUnfetched(root: string, path: string): Promise<string[]> {
  const entries = await readdir(join(root, path), { withFileTypes: true }).catch(() => []);
  if (entries.some((entry) => entry.name === ".git" && entry.isFile())) return [];
  return entries.filter(({ name }) => name !== ".git").map(({ name }) => `${path}/${name}`);
}
