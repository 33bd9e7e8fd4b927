import { existsSync } from "node:fs";
import { cp, readFile, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { parseEnv } from "node:util";
import { ifMissing } from "../../domain/refusal";
import { confine } from "./confine";
import { git, splitNul } from "./git";

const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH/i;
/** Not a placeholder such as "postgres", whose masking would garble the project's code. */
const SECRET_VALUE = /^(?=.*\d).{12,}$/s;

/** Returns those that it has copied. */
export async function copyIncluded(checkout: string, worktree: string, patterns: string[]): Promise<string[]> {
  const copied: string[] = [];
  for (const path of await included(checkout, patterns)) {
    // The worktree may come from a branch on which the Worker has put a link in the way.
    const target = await confine(worktree, path).catch(() => undefined);
    const source = join(checkout, path);
    if (!target || !existsSync(source) || existsSync(target)) continue;
    await cp(source, target, { dereference: true, recursive: true });
    copied.push(path);
  }
  return copied;
}

/** A mark that changes whenever one of the files does. */
export async function includedVersion(checkout: string, patterns: string[]): Promise<string> {
  const paths = await included(checkout, patterns);
  const stats = await Promise.all(paths.map((path) => stat(join(checkout, path)).catch(ifMissing)));
  return paths.map((path, index) => `${path} ${stats[index]?.mtimeMs}`).join();
}

/** The values in included .env files that look like credentials. */
export async function includedSecrets(checkout: string, patterns: string[]): Promise<string[]> {
  const files = (await included(checkout, patterns)).filter((path) => /(^|\.)env(\.|$)/.test(basename(path)));
  const texts = await Promise.all(files.map((path) => readFile(join(checkout, path), "utf8").catch(() => "")));
  return texts
    .flatMap((text) => Object.entries(parseEnv(text) as Record<string, string>))
    .flatMap(([name, value]) => (SECRET_NAME.test(name) ? value : (/:\/\/[^/:@]*:([^/@]+)@/.exec(value)?.[1] ?? [])))
    .filter((value) => SECRET_VALUE.test(value));
}

async function included(checkout: string, patterns: string[]): Promise<string[]> {
  if (patterns.length === 0) return [];
  const excludes = patterns.map((pattern) => `--exclude=${pattern}`);
  return splitNul(await git(checkout, ["ls-files", "-z", "--others", "--ignored", ...excludes])).filter(
    (path) => !path.endsWith("/"),
  );
}
