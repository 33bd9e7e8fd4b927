import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join, relative, resolve, sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse } from "jsonc-parser";
import * as z from "zod";
import { isUsualHookFile } from "../../domain/sensitive-files";
import type { Trees } from "../../domain/verification";
import type { ChangedFile } from "../../domain/worktree";
import { git, ifNone, splitNul } from "./git";

const MAX_SCRIPT_BYTES = 200_000;
const MAX_SCRIPTS = 200;
const COMMAND_SETTINGS = "^(core\\.(hookspath|fsmonitor)|filter\\..*|hook\\..*)$";
/** The folders of hook managers that a repository can have installed. */
const MANAGERS = [".", ".husky", ".lefthook"];
/** Programs that run what a file beside them says. */
const RUNNERS: [RegExp, string[]][] = [
  [/\bmake\b/, ["Makefile", "makefile", "GNUmakefile"]],
  [/\bjust\b/, ["justfile", "Justfile"]],
];
const HOOK_KEYS = ["husky", "lint-staged", "nano-staged", "simple-git-hooks", "pre-commit", "gitHooks", "commitlint"];

const Manifest = z.looseObject({ scripts: z.record(z.string(), z.unknown()).catch({}) }).catch({ scripts: {} });

/**
 * The changed files that the person's git would run outside the sandbox: hooks, their managers' configuration, and the
 * scripts that those name. Code that a hook reaches in other ways, such as the tests that it runs, is not found.
 */
export async function changedHookFiles(
  { root, commonDir }: { root: string; commonDir: string },
  trees: Pick<Trees, "read">,
  { from, to, files }: { from: string; to: string; files: ChangedFile[] },
): Promise<string[]> {
  if (files.length === 0) return [];
  const output = await git(root, ["config", "-z", "--get-regexp", COMMAND_SETTINGS], { asPerson: true }).catch(ifNone);
  const settings = splitNul(output ?? "");
  const configured = settings.findLast((entry) => entry.startsWith("core.hookspath\n"))?.split("\n")[1];
  const folder = resolve(root, configured?.replace(/^~(?=\/)/, homedir) ?? join(commonDir, "hooks"));
  const { scripts, text } = await followScripts(root, folder, settings.join("\n"));
  const inside = `${inRepository(root, await realpath(folder).catch(() => folder))}/`;

  const found: string[] = [];
  for (const { path } of files) {
    const key = path.toLowerCase();
    if (/(^|\/)package\.json$/.test(key)) {
      const [before, after] = [await trees.read(from, path), await trees.read(to, path)].map((json) =>
        hookCommands(json, key === "package.json" ? text : ""),
      );
      if (!isDeepStrictEqual(before, after)) found.push(path);
    } else if (
      isUsualHookFile(path) ||
      scripts.has(key) ||
      `${key}/`.startsWith(inside) ||
      inside.startsWith(`${key}/`)
    )
      found.push(path);
  }
  return found;
}

/** Reads the hooks, then the files that they name, and so on. Returns all of their paths, and their text. */
async function followScripts(
  root: string,
  folder: string,
  commands: string,
): Promise<{ scripts: Set<string>; text: string }> {
  const list = async (path: string): Promise<string[]> =>
    (await readdir(path).catch(() => [])).map((name) => join(path, name));
  const hooks = (await list(folder)).filter((path) => !path.endsWith(".sample"));
  const managed = hooks.length > 0 ? await Promise.all(MANAGERS.map((name) => list(join(root, name)))) : [];
  const queue = new Set([...hooks, ...managed.flat().filter((path) => isUsualHookFile(inRepository(root, path)))]);
  const manifest = hooks.length > 0 ? await readScript(join(root, "package.json")) : undefined;
  const scripts = new Set<string>();
  let text = "";
  const add = (script: string): void => {
    const code = script.replace(/^\s*#.*/gm, "");
    text += `\n${code}`;
    const words = code.match(/[\p{L}\p{N}_./@+-]*[./][\p{L}\p{N}_./@+-]*[\p{L}\p{N}]/gu) ?? [];
    const implied = RUNNERS.flatMap(([program, names]) => (program.test(code) ? names : []));
    // A script is often named after a variable, as in "$ROOT/scripts/lint.sh" or "$(dirname "$0")/../lint.sh".
    for (const word of [...words, ...implied]) queue.add(join(root, word.replace(/^(\w+(?=\/\.\.))?[./]*\//, "")));
    for (const word of words) if (/^[A-Z_]+\//.test(word)) queue.add(join(root, word.replace(/^\w+/, "")));
    const packaged = Object.values(hookCommands(manifest, text)).map((command) => JSON.stringify(command));
    const unread = packaged.filter((command) => !text.includes(command.replace(/^\s*#.*/gm, "")));
    if (unread.length > 0) add(unread.join("\n"));
  };
  add(commands);
  let read = 0;
  for (const path of queue) {
    scripts.add(inRepository(root, path));
    const script = path.endsWith("package.json") ? undefined : await readScript(path);
    if (script === undefined) continue;
    scripts.add(inRepository(root, await realpath(path)));
    if (read++ < MAX_SCRIPTS && !/node_modules|\.(md|txt|lock)$/.test(path)) add(script);
  }
  return { scripts, text };
}

/** What a package.json has for hooks to run: its hook managers' entries, and the scripts that `text` runs by name. */
function hookCommands(json: string | undefined, text: string): Record<string, unknown> {
  const manifest = Manifest.parse(parse(json ?? ""));
  const names = [...text.matchAll(/\b(?:npm|pnpm|yarn|bun)(?: +(?:run|run-script|-\S+))* +([\w:.-]+)/g)].flatMap(
    ([, name = ""]) => [name, `pre${name}`, `post${name}`],
  );
  return Object.fromEntries([
    ...Object.entries(manifest).filter(([key]) => HOOK_KEYS.includes(key)),
    ...Object.entries(manifest.scripts).flatMap(([name, command]) =>
      names.includes(name) ? [[`scripts.${name}`, command] as const] : [],
    ),
  ]);
}

async function readScript(path: string): Promise<string | undefined> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isFile() && stats.size <= MAX_SCRIPT_BYTES ? readFile(path, "utf8") : undefined;
}

/** In lower case, since some file systems do not tell the cases apart. */
function inRepository(root: string, path: string): string {
  return relative(root, path).replaceAll(sep, "/").toLowerCase();
}
