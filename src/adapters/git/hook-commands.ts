// Guesses what a git hook runs, from the text of its scripts and configuration. When in doubt, it reports too much.
import { basename } from "node:path";
import { parse } from "jsonc-parser";
import * as z from "zod";
import { escapeRegExp } from "../../lib/text";

/** The keys of package.json that configure a hook manager. */
const HOOK_KEYS = ["husky", "lint-staged", "nano-staged", "simple-git-hooks", "pre-commit", "gitHooks", "commitlint"];
const MODULE_SUFFIXES = [".js", ".cjs", ".mjs", ".ts", "/index.js"];
const FILES_BY_TASK_RUNNER: [RegExp, string[]][] = [
  [/\bmake\b|\$\(MAKE\)/, ["Makefile", "makefile", "GNUmakefile"]],
  [/\bjust\b/, ["justfile", "Justfile"]],
  [/\b(npm|npx|pnpm|yarn|bunx?|lint-staged|husky)\b/, ["package.json"]],
];

const HookPackageJson = z.looseObject({ scripts: z.record(z.string(), z.unknown()).catch({}) }).catch({ scripts: {} });

/** Returns the part of a file that a hook would run, given the commands that are already known to run. */
export function extractHookCommands(path: string, content: string, knownCommands: string): string {
  const name = basename(path).toLowerCase();
  if (name === "package.json") return JSON.stringify(Object.values(extractPackageCommands(content, knownCommands)));
  if (/\.(md|txt|lock)$/.test(name)) return "";
  const code = content.replace(/^\s*(#|\/\/).*/gm, "");
  if (/\.ya?ml$/.test(name)) return code.replace(/^\s*(- )?(exclude|files|glob|repo|root):.*/gm, "");
  return /^(gnu)?makefile$|^justfile$/.test(name) ? extractMakeRules(code, knownCommands) : code;
}

/** Writes each rule's prerequisites as a `make` command, so that the next pass finds their rules too. */
function extractMakeRules(makefile: string, knownCommands: string): string {
  const runsFirstRule = /\b(make|just)\s*($|[;&|"])/m.test(knownCommands);
  const isNamed = (target: string): boolean =>
    new RegExp(`\\b(make|MAKE|just)\\b.*\\s${escapeRegExp(target)}\\b`).test(knownCommands);
  return [...makefile.matchAll(/^(\w[\w.-]*):(?!=)(.*)((?:\n[\t ]+.*)*)/gm)]
    .filter(([, target = ""], index) => (runsFirstRule && index === 0) || isNamed(target))
    .map(([, , prerequisites = "", recipe = ""]) => `make -s ${prerequisites.replace(/\S*[./]\S*/g, "")} --${recipe}`)
    .join("\n");
}

/** Returns every path that the commands may refer to, under every folder that they may run in. */
export function extractCommandPaths(commands: string): string[] {
  const words = commands.match(/[\p{L}\p{N}_./@+-]*[./][\p{L}\p{N}_./@+-]*[\p{L}\p{N}]/gu) ?? [];
  // A path often follows a variable, as in "$ROOT/scripts/lint.sh" or "$(dirname "$0")/lib.sh".
  const named = words.flatMap((word) => [word, word.replace(/^[A-Z_]*\//, "")]);
  const imports = named.filter((path) => /^\.\.?\/[^.]*$/.test(path));
  const modules = imports.flatMap((path) => MODULE_SUFFIXES.map((suffix) => path + suffix));
  const taskFiles = FILES_BY_TASK_RUNNER.flatMap(([runner, files]) => (runner.test(commands) ? files : []));
  const folderChanges = [...commands.matchAll(/(?:\bcd|-C|--prefix|--cwd|--dir) +"?([\w./-]+)/g)];
  const folders = ["", ...folderChanges.map(([, folder]) => `${folder}/`)];
  return folders.flatMap((folder) => [...named, ...modules, ...taskFiles].map((path) => folder + path));
}

/** Returns a package.json's entries for hook managers, and those of its scripts that the known commands call. */
export function extractPackageCommands(json: string | undefined, knownCommands: string): Record<string, unknown> {
  const manifest = HookPackageJson.parse(parse(json ?? ""));
  const calls = knownCommands.match(/\b(npm|pnpm|yarn|bun) [^\n;&|"]*/g) ?? [];
  const names = calls.flatMap((call) => call.split(/[\s()`']+/)).flatMap((name) => [name, `pre${name}`, `post${name}`]);
  const scripts = Object.entries(manifest.scripts).filter(([name]) => names.includes(name));
  return Object.fromEntries([
    ...Object.entries(manifest).filter(([key]) => HOOK_KEYS.includes(key)),
    ...scripts.map(([name, command]) => [`scripts.${name}`, command] as const),
  ]);
}

/** Whether the file is code, such as eslint.config.js, that configures a program which the known commands run. */
export function isToolConfiguration(path: string, knownCommands: string): boolean {
  const tool = /^\.?([a-z]+?)(?:\.config|rc)\.[cm]?[jt]s$/i.exec(basename(path))?.[1];
  return tool !== undefined && new RegExp(`\\b${tool}\\b`, "i").test(knownCommands);
}
