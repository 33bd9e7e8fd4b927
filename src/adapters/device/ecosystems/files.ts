import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Trees } from "../../../domain/verification";
import { readWhole } from "../files";

/** The files of one project, by their paths from its own folder. */
export interface ProjectFiles {
  has(path: string): boolean;
  read: (path: string) => Promise<string | undefined>;
}

export interface ListedFiles extends ProjectFiles {
  paths: string[];
}

export function filesOfFolder(folder: string): ProjectFiles {
  return { has: (path) => existsSync(join(folder, path)), read: (path) => readWhole(folder, path) };
}

export async function filesOfTree(trees: Trees, tree: string): Promise<ListedFiles> {
  return listedFiles(await trees.paths(tree), (path) => trees.read(tree, path));
}

export function filesUnder({ paths, read }: ListedFiles, folder: string): ListedFiles {
  const inside = paths.flatMap((path) => (path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : []));
  return listedFiles(inside, (path) => read(`${folder}/${path}`));
}

export function listedFiles(paths: string[], read: ProjectFiles["read"]): ListedFiles {
  const all = new Set(paths);
  return { paths, has: (path) => all.has(path), read: async (path) => (all.has(path) ? read(path) : undefined) };
}
