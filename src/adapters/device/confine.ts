import { lstat, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { ifMissing, Refusal } from "../../domain/refusal";

/** The real place of `path`, which need not exist yet, provided that it lies in the worktree. */
export async function confine(worktree: string, path: string): Promise<string> {
  const [root, target] = await Promise.all([realpath(worktree), realPlace(resolve(worktree, path))]);
  const inside = relative(root, target);
  const parts = inside.split(sep);
  if (parts[0] === ".." || isAbsolute(inside))
    throw new Refusal(`${path} is outside your worktree. Use a path inside it.`);
  if (parts.some((part) => part.toLowerCase() === ".git"))
    throw new Refusal(`${path} belongs to git. Use git's commands to look at it.`);
  return target;
}

async function realPlace(path: string): Promise<string> {
  const real = await realpath(path).catch(ifMissing);
  if (real) return real;
  if (await lstat(path).catch(ifMissing))
    throw new Refusal(`${basename(path)} is a link to something that does not exist.`);
  if (dirname(path) === path) return path;
  return join(await realPlace(dirname(path)), basename(path));
}
