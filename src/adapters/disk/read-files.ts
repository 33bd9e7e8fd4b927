import { statSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { ignoreMissingFile } from "../../lib/errors";
import { resolveInside } from "./worktree-paths";

const MAX_SOURCE_BYTES = 1_000_000;

/** Returns undefined unless `path` is a readable, ordinary file of up to 1 MB inside `folder`. */
export async function readSourceFile(folder: string, path: string): Promise<string | undefined> {
  try {
    const file = resolveInside(folder, path);
    const stats = statSync(file, { throwIfNoEntry: false });
    const bytes = stats?.isFile() && stats.size <= MAX_SOURCE_BYTES ? await readFile(file) : undefined;
    return bytes && new TextDecoder().decode(bytes);
  } catch {
    return undefined;
  }
}

export function readTextIfExists(...segments: string[]): Promise<string | undefined> {
  return readFile(join(...segments), "utf8").catch(ignoreMissingFile);
}

/** Returns the full paths of a folder's entries, or none if the folder does not exist. */
export async function listFolderPaths(folder: string): Promise<string[]> {
  return ((await readdir(folder).catch(ignoreMissingFile)) ?? []).map((name) => join(folder, name));
}
