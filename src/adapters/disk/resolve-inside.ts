import { lstat, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { ignoreMissingFile, UserError } from "../../lib/errors";

/** The real place of `path`, which need not exist yet, provided that it lies in the worktree. */
export async function resolveInside(worktree: string, path: string): Promise<string> {
  const [root, target] = await Promise.all([realpath(worktree), resolveRealPath(resolve(worktree, path))]);
  const inside = relative(root, target);
  const parts = inside.split(sep);
  if (parts[0] === ".." || isAbsolute(inside))
    throw new UserError(`${path} is outside your worktree. Use a path inside it.`);
  if (parts.some((part) => part.toLowerCase() === ".git"))
    throw new UserError(`${path} belongs to git. Use git's commands to look at it.`);
  return target;
}

async function resolveRealPath(path: string): Promise<string> {
  const real = await realpath(path).catch(ignoreMissingFile);
  if (real) return real;
  if (await lstat(path).catch(ignoreMissingFile))
    throw new UserError(`${basename(path)} is a link to something that does not exist.`);
  if (dirname(path) === path) return path;
  return join(await resolveRealPath(dirname(path)), basename(path));
}
