import { readFile, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ChangedFile } from "../../domain/tickets/worktree";
import { isUsualHookFile } from "../../domain/verification/sensitive-files";
import type { TreeStore } from "../../ports/tree-store";
import { listFolderPaths } from "../disk/read-files";
import { relativePosixPath } from "../disk/worktree-paths";
import { splitNul } from "./formats";
import { extractCommandPaths, extractHookCommands, extractPackageCommands, isToolConfiguration } from "./hook-commands";
import { ignoreExitCodeOne, runGit } from "./run-git";

const MAX_SCRIPT_BYTES = 200_000;
const MAX_SCRIPTS = 200;
/** Reads the git settings that can name a command. */
const READ_CONFIG_ARGS = ["config", "-z", "--get-regexp", "^(core\\.(hookspath|fsmonitor)|filter\\..*|hook\\..*)$"];
const HOOK_MANAGER_FOLDERS = [".", ".husky", ".lefthook"];

/**
 * Finds the changed files that the person's git would run outside the sandbox: hooks, the configuration of the programs
 * that hooks start, and the scripts that those name. Code that a hook reaches in other ways, such as tests, is missed.
 */
export async function findChangedHookFiles(
  { root, commonDir }: { root: string; commonDir: string },
  trees: Pick<TreeStore, "readFile">,
  { from, to, files }: { from: string; to: string; files: ChangedFile[] },
): Promise<string[]> {
  if (files.length === 0) return [];
  const config = splitNul((await runGit(root, READ_CONFIG_ARGS, { asPerson: true }).catch(ignoreExitCodeOne)) ?? "");
  const hooksPath = config.findLast((entry) => entry.startsWith("core.hookspath\n"))?.split("\n")[1];
  const hooksFolder = resolve(root, hooksPath?.replace(/^~(?=\/)/, homedir) ?? join(commonDir, "hooks"));
  const hooksFolderKey = `${toPathKey(root, await realpath(hooksFolder).catch(() => hooksFolder))}/`;
  const hooks = (await listIfReadable(hooksFolder)).filter((path) => !path.endsWith(".sample"));
  const hasHooks = hooks.length > 0 || hooksPath !== undefined;
  const listings = hasHooks ? HOOK_MANAGER_FOLDERS.map((name) => listIfReadable(join(root, name))) : [];
  const managerFiles = (await Promise.all(listings)).flat().filter((path) => isUsualHookFile(toPathKey(root, path)));
  const { scriptKeys, commands } = await followScripts(root, [...hooks, ...managerFiles], config.join("\n"));

  const affectsHooks = async (path: string): Promise<boolean> => {
    const key = path.toLowerCase();
    if (basename(key) === "package.json") {
      const readCommands = async (tree: string): Promise<object> =>
        extractPackageCommands(await trees.readFile(tree, path), commands);
      return hasHooks && !isDeepStrictEqual(await readCommands(from), await readCommands(to));
    }
    if (hasHooks && (isUsualHookFile(path) || isToolConfiguration(path, commands))) return true;
    return scriptKeys.has(key) || `${key}/`.startsWith(hooksFolderKey) || hooksFolderKey.startsWith(`${key}/`);
  };
  const hookFiles: string[] = [];
  for (const { path } of files) if (await affectsHooks(path)) hookFiles.push(path);
  return hookFiles;
}

/** Reads the first scripts, then the files that they name, and so on. Returns all those paths, and their commands. */
async function followScripts(
  root: string,
  firstScripts: string[],
  gitConfig: string,
): Promise<{ scriptKeys: Set<string>; commands: string }> {
  const paths = new Set([...firstScripts, ...extractCommandPaths(gitConfig).map((path) => join(root, path))]);
  const scriptKeys = new Set<string>();
  const contents = new Map<string, string>();
  let commands = gitConfig;
  // What a package.json or a Makefile runs depends on the commands that call it, so repeat until no command is new.
  for (let previous: string | undefined; previous !== commands;) {
    previous = commands;
    for (const path of paths) {
      scriptKeys.add(toPathKey(root, path));
      const content = contents.get(path) ?? (contents.size < MAX_SCRIPTS ? await readScript(path) : undefined);
      if (content === undefined) continue;
      contents.set(path, content);
      const realPath = await realpath(path);
      scriptKeys.add(toPathKey(root, realPath));
      const fileCommands = extractHookCommands(path, content, commands);
      if (commands.includes(fileCommands)) continue;
      commands += `\n${fileCommands}`;
      for (const named of extractCommandPaths(fileCommands))
        for (const folder of [root, dirname(path), dirname(realPath)]) paths.add(join(folder, named));
    }
  }
  return { scriptKeys, commands };
}

function listIfReadable(folder: string): Promise<string[]> {
  return listFolderPaths(folder).catch(() => []);
}

async function readScript(path: string): Promise<string | undefined> {
  const stats = path.includes("node_modules") ? undefined : await stat(path).catch(() => undefined);
  return stats?.isFile() && stats.size <= MAX_SCRIPT_BYTES ? readFile(path, "utf8") : undefined;
}

/** Paths are compared in lower case, since some file systems ignore case. */
function toPathKey(root: string, path: string): string {
  return relativePosixPath(root, path).toLowerCase();
}
