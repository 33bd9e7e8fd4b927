import { lstat, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { ignoreMissingFile, UserError } from "../../lib/errors";

/** The file tools write a file under this suffix first, and then rename it. Such a draft is never committed. */
export const DRAFT_SUFFIX = ".superagent-draft";

/** Like `relative`, but with forward slashes on every system, as git writes paths. */
export function relativePosixPath(from: string, to: string): string {
  return relative(from, to).replaceAll(sep, "/");
}

/** Follows the links in `path`, which need not exist yet. Throws if it leads out of `folder` or into a `.git`. */
export async function resolveInside(folder: string, path: string): Promise<string> {
  const [root, target] = await Promise.all([realpath(folder), resolveRealPath(resolve(folder, path))]);
  const relativePath = relative(root, target);
  const segments = relativePath.split(sep);
  if (segments[0] === ".." || isAbsolute(relativePath))
    throw new UserError(`${path} is outside your worktree. Use a path inside it.`);
  if (segments.some((segment) => segment.toLowerCase() === ".git"))
    throw new UserError(`${path} belongs to git. Use git's commands to look at it.`);
  return target;
}

async function resolveRealPath(path: string): Promise<string> {
  const realPath = await realpath(path).catch(ignoreMissingFile);
  if (realPath) return realPath;
  if (await lstat(path).catch(ignoreMissingFile))
    throw new UserError(`${basename(path)} is a link to something that does not exist.`);
  if (dirname(path) === path) return path;
  return join(await resolveRealPath(dirname(path)), basename(path));
}
