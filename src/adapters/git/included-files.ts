// Included files are untracked files, such as .env, that `superagent.worktree.include` copies into each worktree.
import { existsSync } from "node:fs";
import { cp, lstat, mkdir, readFile, readlink, realpath, rm, stat, symlink } from "node:fs/promises";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { parseEnv } from "node:util";
import { ignoreMissingFile } from "../../lib/errors";
import { tryResolveInside } from "../disk/worktree-paths";
import { ignoreExitCodeOne, listIgnoredFiles, runGit } from "./run-git";

const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH/i;
/** A secret is long and has a digit. Masking a placeholder such as "postgres" would garble the project's code. */
const SECRET_VALUE = /^(?=.*\d).{12,}$/s;
const PASSWORD_IN_URL = /:\/\/[^/:@]*:([^/@]+)@/;

/** Returns the paths that were copied. */
export async function copyIncludedFiles(checkout: string, worktree: string, patterns: string[]): Promise<string[]> {
  return copyUntrackedFiles(checkout, worktree, await listIncludedFiles(checkout, patterns));
}

/** Returns the paths that were copied. A link stays a link if it leads to the same thing from the worktree. */
export async function copyUntrackedFiles(checkout: string, worktree: string, paths: string[]): Promise<string[]> {
  const copied: string[] = [];
  const brokenLinks: { source: string; copy: string }[] = [];
  for (const path of paths) {
    // The worktree may come from a branch on which the Worker has put a link in the way.
    const copy = tryResolveInside(worktree, path);
    const source = join(checkout, path);
    if (!copy || existsSync(copy) || !(await lstat(source).catch(ignoreMissingFile))) continue;
    const linkTarget = await chooseLinkTarget(checkout, source);
    await mkdir(dirname(copy), { recursive: true });
    // Windows lets few users make links, so a failure falls back to a copy.
    const linking = linkTarget === undefined ? undefined : symlink(linkTarget, copy);
    const isLinked = await linking?.then(() => true).catch(() => false);
    if (!isLinked && existsSync(source)) await cp(source, copy, { dereference: true, recursive: true });
    if (isLinked && !existsSync(copy)) brokenLinks.push({ source, copy });
    copied.push(path);
  }
  for (const { source, copy } of brokenLinks) {
    if (existsSync(copy) || !existsSync(source) || !(await pointsToIgnoredFile(checkout, source))) continue;
    await rm(copy);
    await cp(source, copy, { dereference: true, recursive: true });
  }
  return copied;
}

/** Returns a text that changes whenever an included file does. */
export async function fingerprintIncludedFiles(checkout: string, patterns: string[]): Promise<string> {
  const paths = await listIncludedFiles(checkout, patterns);
  const stats = await Promise.all(paths.map((path) => stat(join(checkout, path)).catch(() => undefined)));
  return paths.map((path, index) => `${path} ${stats[index]?.mtimeMs}`).join();
}

/** Returns the values in included .env files that look like credentials. */
export async function readIncludedSecrets(checkout: string, patterns: string[]): Promise<string[]> {
  const paths = (await listIncludedFiles(checkout, patterns)).filter((path) => /(^|\.)env(\.|$)/.test(basename(path)));
  const texts = await Promise.all(paths.map((path) => readFile(join(checkout, path), "utf8").catch(() => "")));
  return texts
    .flatMap((text) => Object.entries(parseEnv(text) as Record<string, string>))
    .flatMap(([name, value]) => (SECRET_NAME.test(name) ? value : (PASSWORD_IN_URL.exec(value)?.[1] ?? [])))
    .filter((value) => SECRET_VALUE.test(value));
}

async function listIncludedFiles(checkout: string, patterns: string[]): Promise<string[]> {
  const flags = patterns.map((pattern) => `--exclude=${pattern}`);
  return flags.length > 0 ? (await listIgnoredFiles(checkout, flags)).filter((path) => !path.endsWith("/")) : [];
}

/**
 * Returns undefined for what must be copied: an ordinary file, or a link out of the checkout, which the sandbox could
 * not follow. A link to a program stays a link, since a program needs the files around it.
 */
async function chooseLinkTarget(checkout: string, source: string): Promise<string | undefined> {
  const linkText = await readlink(source).catch(() => undefined);
  if (linkText === undefined) return undefined;
  const target = resolve(dirname(source), linkText);
  if (`${target}${sep}`.startsWith(`${checkout}${sep}`)) return relative(dirname(source), target) || ".";
  const stats = await stat(target).catch(() => undefined);
  return stats?.isFile() && stats.mode & 0o111 && basename(dirname(target)) === "bin" ? target : undefined;
}

async function pointsToIgnoredFile(checkout: string, link: string): Promise<boolean> {
  const input = `${await realpath(link)}\0`;
  const check = runGit(checkout, ["check-ignore", "--stdin", "-z"], { input }).catch(ignoreExitCodeOne);
  // Git fails on a path outside the checkout. The worktree lacks such a file too, so it counts as ignored.
  return check.then((output) => output !== undefined).catch(() => true);
}
