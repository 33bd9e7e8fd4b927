import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ChangedFile } from "../../domain/tickets/worktree";
import { isUsualHookFile } from "../../domain/verification/sensitive-files";
import type { TreeStore } from "../../ports/tree-store";
import {
  extractCommandPaths,
  extractHookCommands,
  extractPackageHookCommands,
  isToolConfiguration,
} from "./hook-commands";
import { ignoreExitCodeOne, runGit, splitNul } from "./run-git";

const MAX_SCRIPT_BYTES = 200_000;
const MAX_SCRIPTS = 200;
const COMMAND_CONFIG_PATTERN = "^(core\\.(hookspath|fsmonitor)|filter\\..*|hook\\..*)$";
/** The folders in which hook managers keep their configuration. */
const HOOK_MANAGER_FOLDERS = [".", ".husky", ".lefthook"];

/**
 * The changed files that the person's git would run outside the sandbox: hooks, the configuration of the programs that
 * they start, and the scripts that those name. Code that a hook reaches in other ways, such as tests, is not found.
 */
export async function findChangedHookFiles(
  { root, commonDir }: { root: string; commonDir: string },
  trees: Pick<TreeStore, "readFile">,
  { from, to, files }: { from: string; to: string; files: ChangedFile[] },
): Promise<string[]> {
  if (files.length === 0) return [];
  const output = await runGit(root, ["config", "-z", "--get-regexp", COMMAND_CONFIG_PATTERN], { asPerson: true }).catch(
    ignoreExitCodeOne,
  );
  const settings = splitNul(output ?? "");
  const configured = settings.findLast((entry) => entry.startsWith("core.hookspath\n"))?.split("\n")[1];
  const folder = resolve(root, configured?.replace(/^~(?=\/)/, homedir) ?? join(commonDir, "hooks"));
  const hooks = (await listFolder(folder)).filter((path) => !path.endsWith(".sample"));
  const hasHooks = hooks.length > 0 || configured !== undefined;
  const managed = hasHooks ? await Promise.all(HOOK_MANAGER_FOLDERS.map((name) => listFolder(join(root, name)))) : [];
  const starts = [...hooks, ...managed.flat().filter((path) => isUsualHookFile(toRepositoryKey(root, path)))];
  const { scripts, text } = await followScripts(root, starts, settings.join("\n"));
  const inside = `${toRepositoryKey(root, await realpath(folder).catch(() => folder))}/`;

  const isRun = async (path: string): Promise<boolean> => {
    const key = path.toLowerCase();
    if (basename(key) !== "package.json") {
      const isConfiguration = hasHooks && (isUsualHookFile(path) || isToolConfiguration(path, text));
      return isConfiguration || scripts.has(key) || `${key}/`.startsWith(inside) || inside.startsWith(`${key}/`);
    }
    const commands = async (tree: string): Promise<object> =>
      extractPackageHookCommands(await trees.readFile(tree, path), text);
    return hasHooks && !isDeepStrictEqual(await commands(from), await commands(to));
  };
  const found: string[] = [];
  for (const { path } of files) if (await isRun(path)) found.push(path);
  return found;
}

/** Reads some scripts, then the files that they name, and so on. Returns all of those paths, and the commands in them. */
async function followScripts(
  root: string,
  starts: string[],
  settings: string,
): Promise<{ scripts: Set<string>; text: string }> {
  const queue = new Set([...starts, ...extractCommandPaths(settings).map((path) => join(root, path))]);
  const scripts = new Set<string>();
  /** What a package.json or a Makefile runs depends on the commands that name it, so it is read again as those grow. */
  const read = new Map<string, string>();
  let text = settings;
  for (let before: string | undefined; before !== text;) {
    before = text;
    for (const path of queue) {
      scripts.add(toRepositoryKey(root, path));
      const content = read.get(path) ?? (read.size < MAX_SCRIPTS ? await readScript(path) : undefined);
      if (content === undefined) continue;
      read.set(path, content);
      const real = await realpath(path);
      scripts.add(toRepositoryKey(root, real));
      const commands = extractHookCommands(path, content, text);
      if (text.includes(commands)) continue;
      text += `\n${commands}`;
      for (const named of extractCommandPaths(commands))
        for (const start of [root, dirname(path), dirname(real)]) queue.add(join(start, named));
    }
  }
  return { scripts, text };
}

async function listFolder(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
}

async function readScript(path: string): Promise<string | undefined> {
  const stats = path.includes("node_modules") ? undefined : await stat(path).catch(() => undefined);
  return stats?.isFile() && stats.size <= MAX_SCRIPT_BYTES ? readFile(path, "utf8") : undefined;
}

/** In lower case, since some file systems do not tell the cases apart. */
function toRepositoryKey(root: string, path: string): string {
  return relative(root, path).replaceAll(sep, "/").toLowerCase();
}
