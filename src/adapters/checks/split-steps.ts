import { join } from "node:path";
import { readSourceFile } from "../disk/read-files";
import { parsePackageJson } from "../project/ecosystems/node";

const SHELL_TOKEN = /\\[^]|'[^']*'|"(?:\\[^]|[^"\\])*"|`[^`]*`|&&|\|\||[<>]&|&>|\[\[|[^]/g;
const OTHER_CONTROL_TOKENS = new Set(["||", ";", "&", "\n", "[[", "#"]);
const SETS_SHELL_STATE =
  /^(cd|pushd|popd|export|unset|set|source|\.|eval|nvm|sdk|conda|ulimit|umask)\s|^\w+=(\S*|".*"|\$\(.*\))$/;
const RUNS_SCRIPT = /^(cd ['"]?([^&'"]+?)['"]? && )?(?:npx --yes )?(?:npm|pnpm|yarn)\S* (?:run )?([\w:-]+)$/;
const RUNS_TESTS = /test|jest|mocha|\btape?\b|\bava\b|spec|unit/;

/**
 * Splits `a && b` into commands of their own, so that a test which was already failing cannot hide a later failure.
 * A part such as `cd web` is repeated in front of each later step. A command with other control flow stays one step.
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
  const prefixes: string[] = [];
  const steps: string[] = [];
  for (const [index, part] of parts.map((text) => text.trim()).entries()) {
    if (index < parts.length - 1 && SETS_SHELL_STATE.test(part)) prefixes.push(part);
    else steps.push([...prefixes, part].join(" && "));
  }
  return steps;
}

/** Returns what a package's script would have run after its tests, if those had passed. */
export async function findStepsAfterTests(step: string, checkout: string): Promise<string[]> {
  const [, cdPrefix = "", folder = "", scriptName] = RUNS_SCRIPT.exec(step) ?? [];
  if (!scriptName) return [];
  const { scripts } = parsePackageJson(await readSourceFile(checkout, join(folder, "package.json")));
  const scriptSteps = splitCommandSteps(scripts[scriptName] ?? "");
  const testIndex = scriptSteps.findIndex((part) => RUNS_TESTS.test(part));
  const laterSteps = (testIndex < 0 ? [] : scriptSteps.slice(testIndex + 1)).concat(scripts[`post${scriptName}`] ?? []);
  return laterSteps.map((part) => `${cdPrefix}export PATH="$PWD/node_modules/.bin:$PATH" && ${part}`);
}
