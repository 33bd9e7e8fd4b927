import { join } from "node:path";
import { readSourceFile } from "../executor/file-tools";
import { parsePackageScripts } from "../project/ecosystems/node";

const SHELL_TOKEN = /\\[^]|'[^']*'|"(?:\\[^]|[^"\\])*"|`[^`]*`|&&|\|\||[<>]&|&>|\[\[|[^]/g;
const OTHER_CONTROL_TOKENS = new Set(["||", ";", "&", "\n", "[[", "#"]);
const SETS_SHELL_STATE =
  /^(cd|pushd|popd|export|unset|set|source|\.|eval|nvm|sdk|conda|ulimit|umask)\s|^\w+=(\S*|".*"|\$\(.*\))$/;
const RUNS_SCRIPT = /^(cd ['"]?([^&'"]+?)['"]? && )?(?:npx --yes )?(?:npm|pnpm|yarn)\S* (?:run )?([\w:-]+)$/;
const RUNS_TESTS = /test|jest|mocha|\btape?\b|\bava\b|spec|unit/;

/**
 * The parts of `a && b`, each as a command of its own, so that a test that was red already cannot hide a later failure.
 * A part such as `cd web` stays in front of those after it. A command with other control flow is one step.
 */
export function splitCommandSteps(command: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const [token] of command.trim().matchAll(SHELL_TOKEN)) {
    depth += Number(token === "(") - Number(token === ")");
    if (depth === 0 && OTHER_CONTROL_TOKENS.has(token)) return [command];
    if (depth === 0 && token === "&&") parts.push("");
    else parts.push(`${parts.pop()}${token}`);
  }
  const state: string[] = [];
  return parts.flatMap((text, index) => {
    const part = text.trim();
    if (index === parts.length - 1 || !SETS_SHELL_STATE.test(part)) return [...state, part].join(" && ");
    state.push(part);
    return [];
  });
}

/** What a package's script would have run after its tests, had those passed. */
export async function findStepsAfterTests(step: string, checkout: string): Promise<string[]> {
  const [, cd = "", folder = "", name] = RUNS_SCRIPT.exec(step) ?? [];
  if (!name) return [];
  const scripts = parsePackageScripts(await readSourceFile(checkout, join(folder, "package.json")));
  const parts = splitCommandSteps(scripts[name] ?? "");
  const tests = parts.findIndex((part) => RUNS_TESTS.test(part));
  const rest = [...(tests < 0 ? [] : parts.slice(tests + 1)), scripts[`post${name}`] ?? []].flat();
  return rest.map((part) => `${cd}export PATH="$PWD/node_modules/.bin:$PATH" && ${part}`);
}
