import { existsSync } from "node:fs";
import { cp, lstat, mkdir, readFile, readlink, realpath, rm, stat, symlink } from "node:fs/promises";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { parseEnv } from "node:util";
import { ignoreMissingFile } from "../../lib/errors";
import { resolveInside } from "../disk/resolve-inside";
import { ignoreExitCodeOne, runGit, splitNul } from "./run-git";

const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH/i;
/** Not a placeholder such as "postgres", whose masking would garble the project's code. */
const SECRET_VALUE = /^(?=.*\d).{12,}$/s;

/** Returns those that it has copied. */
export async function copyIncludedFiles(checkout: string, worktree: string, patterns: string[]): Promise<string[]> {
  return copyUntrackedFiles(checkout, worktree, await listIncludedFiles(checkout, patterns));
}

/** Copies files that git does not have. A link stays a link if that leads to the same thing from the worktree. */
export async function copyUntrackedFiles(checkout: string, worktree: string, paths: string[]): Promise<string[]> {
  const copied: string[] = [];
  const dangling: { source: string; target: string }[] = [];
  for (const path of paths) {
    // The worktree may come from a branch on which the Worker has put a link in the way.
    const target = await resolveInside(worktree, path).catch(() => undefined);
    const source = join(checkout, path);
    if (!target || existsSync(target) || !(await lstat(source).catch(ignoreMissingFile))) continue;
    const link = await chooseLinkTarget(checkout, source);
    await mkdir(dirname(target), { recursive: true });
    // Windows lets few users make links.
    const linked =
      link !== undefined &&
      (await symlink(link, target).then(
        () => true,
        () => false,
      ));
    if (!linked && existsSync(source)) await cp(source, target, { dereference: true, recursive: true });
    if (linked && !existsSync(target)) dangling.push({ source, target });
    copied.push(path);
  }
  for (const { source, target } of dangling) {
    if (existsSync(target) || !existsSync(source) || !(await pointsToIgnoredFile(checkout, source))) continue;
    await rm(target);
    await cp(source, target, { dereference: true, recursive: true });
  }
  return copied;
}

/**
 * What the worktree's link is to hold. Undefined for what is copied instead: an ordinary file, or a link out of the
 * checkout, which the sandbox could not follow. A link to a program stays, since a program needs the files around it.
 */
async function chooseLinkTarget(checkout: string, source: string): Promise<string | undefined> {
  const text = await readlink(source).catch(() => undefined);
  if (text === undefined) return undefined;
  const place = resolve(dirname(source), text);
  if (`${place}${sep}`.startsWith(`${checkout}${sep}`)) return relative(dirname(source), place) || ".";
  const stats = await stat(place).catch(() => undefined);
  return stats?.isFile() && stats.mode & 0o111 && basename(dirname(place)) === "bin" ? place : undefined;
}

async function pointsToIgnoredFile(checkout: string, link: string): Promise<boolean> {
  const input = `${await realpath(link)}\0`;
  // Git refuses a path outside the checkout, which the worktree lacks just as well.
  return (
    (await runGit(checkout, ["check-ignore", "--stdin", "-z"], { input })
      .catch(ignoreExitCodeOne)
      .catch(() => true)) !== undefined
  );
}

/** A mark that changes whenever one of the files does. */
export async function fingerprintIncludedFiles(checkout: string, patterns: string[]): Promise<string> {
  const paths = await listIncludedFiles(checkout, patterns);
  const stats = await Promise.all(paths.map((path) => stat(join(checkout, path)).catch(() => undefined)));
  return paths.map((path, index) => `${path} ${stats[index]?.mtimeMs}`).join();
}

/** The values in included .env files that look like credentials. */
export async function readIncludedSecrets(checkout: string, patterns: string[]): Promise<string[]> {
  const files = (await listIncludedFiles(checkout, patterns)).filter((path) => /(^|\.)env(\.|$)/.test(basename(path)));
  const texts = await Promise.all(files.map((path) => readFile(join(checkout, path), "utf8").catch(() => "")));
  return texts
    .flatMap((text) => Object.entries(parseEnv(text) as Record<string, string>))
    .flatMap(([name, value]) => (SECRET_NAME.test(name) ? value : (/:\/\/[^/:@]*:([^/@]+)@/.exec(value)?.[1] ?? [])))
    .filter((value) => SECRET_VALUE.test(value));
}

async function listIncludedFiles(checkout: string, patterns: string[]): Promise<string[]> {
  if (patterns.length === 0) return [];
  const excludes = patterns.map((pattern) => `--exclude=${pattern}`);
  return splitNul(await runGit(checkout, ["ls-files", "-z", "--others", "--ignored", ...excludes])).filter(
    (path) => !path.endsWith("/"),
  );
}
