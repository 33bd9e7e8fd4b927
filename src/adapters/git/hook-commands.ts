// Reads what a git hook runs from the text of its scripts and configuration. It errs towards naming too much.
import { basename } from "node:path";
import { parse } from "jsonc-parser";
import * as z from "zod";
import { escapeRegExp } from "../../lib/text";

const HOOK_MANAGER_KEYS = [
  "husky",
  "lint-staged",
  "nano-staged",
  "simple-git-hooks",
  "pre-commit",
  "gitHooks",
  "commitlint",
];
const MODULE_SUFFIXES = [".js", ".cjs", ".mjs", ".ts", "/index.js"];
/** Programs that run what a file in their folder says. */
const FILES_BY_TASK_RUNNER: [RegExp, string[]][] = [
  [/\bmake\b|\$\(MAKE\)/, ["Makefile", "makefile", "GNUmakefile"]],
  [/\bjust\b/, ["justfile", "Justfile"]],
  [/\b(npm|npx|pnpm|yarn|bunx?|lint-staged|husky)\b/, ["package.json"]],
];

const HookPackageJson = z.looseObject({ scripts: z.record(z.string(), z.unknown()).catch({}) }).catch({ scripts: {} });

/** The part of a file that runs, given the commands that are known to run so far. */
export function extractHookCommands(path: string, content: string, known: string): string {
  const name = basename(path).toLowerCase();
  if (name === "package.json") return JSON.stringify(Object.values(extractPackageHookCommands(content, known)));
  if (/\.(md|txt|lock)$/.test(name)) return "";
  const code = content.replace(/^\s*(#|\/\/).*/gm, "");
  if (/\.ya?ml$/.test(name)) return code.replace(/^\s*(- )?(exclude|files|glob|repo|root):.*/gm, "");
  if (!/^(gnu)?makefile$|^justfile$/.test(name)) return code;
  // The first rule is the default, and a rule's prerequisites name further rules.
  const isBare = /\b(make|just)\s*($|[;&|"])/m.test(known);
  const rules = [...code.matchAll(/^(\w[\w.-]*):(?!=)(.*)((?:\n[\t ]+.*)*)/gm)];
  return rules
    .filter(
      ([, target = ""], index) =>
        (isBare && index === 0) || new RegExp(`\\b(make|MAKE|just)\\b.*\\s${escapeRegExp(target)}\\b`).test(known),
    )
    .map(([, , needs = "", recipe = ""]) => `make -s ${needs.replace(/\S*[./]\S*/g, "")} --${recipe}`)
    .join("\n");
}

/** The paths that commands may name, each from whichever folder they run in. */
export function extractCommandPaths(commands: string): string[] {
  const words = commands.match(/[\p{L}\p{N}_./@+-]*[./][\p{L}\p{N}_./@+-]*[\p{L}\p{N}]/gu) ?? [];
  // A path often follows a variable, as in "$ROOT/scripts/lint.sh" or "$(dirname "$0")/lib.sh".
  const named = words.flatMap((word) => [word, word.replace(/^[A-Z_]*\//, "")]);
  const modules = named.flatMap((word) =>
    /^\.\.?\/[^.]*$/.test(word) ? MODULE_SUFFIXES.map((end) => word + end) : [],
  );
  const folders = [
    "",
    ...[...commands.matchAll(/(?:\bcd|-C|--prefix|--cwd|--dir) +"?([\w./-]+)/g)].map(([, folder]) => `${folder}/`),
  ];
  const implied = FILES_BY_TASK_RUNNER.flatMap(([program, files]) => (program.test(commands) ? files : []));
  return folders.flatMap((folder) => [...named, ...modules, ...implied].map((path) => folder + path));
}

/** What a package.json has for hooks to run: its hook managers' entries, and the scripts that `known` runs by name. */
export function extractPackageHookCommands(json: string | undefined, known: string): Record<string, unknown> {
  const manifest = HookPackageJson.parse(parse(json ?? ""));
  const calls = known.match(/\b(npm|pnpm|yarn|bun) [^\n;&|"]*/g) ?? [];
  const names = calls.flatMap((call) => call.split(/[\s()`']+/)).flatMap((name) => [name, `pre${name}`, `post${name}`]);
  return Object.fromEntries([
    ...Object.entries(manifest).filter(([key]) => HOOK_MANAGER_KEYS.includes(key)),
    ...Object.entries(manifest.scripts).flatMap(([name, command]) =>
      names.includes(name) ? [[`scripts.${name}`, command] as const] : [],
    ),
  ]);
}

/** Whether it is code that configures a program in the `known` commands, as eslint.config.js is. */
export function isToolConfiguration(path: string, known: string): boolean {
  const tool = /^\.?([a-z]+?)(?:\.config|rc)\.[cm]?[jt]s$/i.exec(basename(path))?.[1];
  return tool !== undefined && new RegExp(`\\b${tool}\\b`, "i").test(known);
}
