import { lstatSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { UserError } from "../../lib/errors";

/** The file tools write a file under this suffix first, and then rename it. Such a draft is never committed. */
export const DRAFT_SUFFIX = ".superagent-draft";

/** Like `relative`, but with forward slashes on every system, as git writes paths. */
export function relativePosixPath(from: string, to: string): string {
  return relative(from, to).replaceAll(sep, "/");
}

/**
 * Follows the links in `path`, which need not exist yet. Throws if it leads out of `folder` or into a `.git`.
 * It is synchronous because each look-up takes far less time than passing it to another thread.
 */
export function resolveInside(folder: string, path: string): string {
  const target = resolveRealPath(resolve(folder, path));
  const relativePath = relative(realpathSync.native(folder), target);
  const segments = relativePath.split(sep);
  if (segments[0] === ".." || isAbsolute(relativePath))
    throw new UserError(`${path} is outside your worktree. Use a path inside it.`);
  if (segments.some((segment) => segment.toLowerCase() === ".git"))
    throw new UserError(`${path} belongs to git. Use git's commands to look at it.`);
  return target;
}

/** Like `resolveInside`, but returns undefined instead of throwing. */
export function tryResolveInside(folder: string, path: string): string | undefined {
  try {
    return resolveInside(folder, path);
  } catch {
    return undefined;
  }
}

function resolveRealPath(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })) return realpathSync.native(path);
  if (lstatSync(path, { throwIfNoEntry: false }))
    throw new UserError(`${basename(path)} is a link to something that does not exist.`);
  if (dirname(path) === path) return path;
  return join(resolveRealPath(dirname(path)), basename(path));
}
