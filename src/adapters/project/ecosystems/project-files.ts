import { existsSync } from "node:fs";
import { join } from "node:path";
import type { TreeStore } from "../../../ports/tree-store";
import { readSourceFile } from "../../disk/read-files";

/** Reads one project's files, from a folder or from a git tree. Paths are relative to the project's own folder. */
export interface ProjectFiles {
  has(path: string): boolean;
  read: (path: string) => Promise<string | undefined>;
}

export type ListedProjectFiles = ProjectFiles & { paths: string[] };

export function projectFilesInFolder(folder: string): ProjectFiles {
  return { has: (path) => existsSync(join(folder, path)), read: (path) => readSourceFile(folder, path) };
}

export async function projectFilesInTree(trees: TreeStore, tree: string): Promise<ListedProjectFiles> {
  return projectFilesFromList(await trees.listPaths(tree), (path) => trees.readFile(tree, path));
}

export function projectFilesUnder({ paths, read }: ListedProjectFiles, folder: string): ListedProjectFiles {
  const inside = paths.flatMap((path) => (path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : []));
  return projectFilesFromList(inside, (path) => read(`${folder}/${path}`));
}

export function projectFilesFromList(paths: string[], read: ProjectFiles["read"]): ListedProjectFiles {
  const all = new Set(paths);
  return { paths, has: (path) => all.has(path), read: async (path) => (all.has(path) ? read(path) : undefined) };
}

export async function hasMakeTestTarget(files: ProjectFiles): Promise<boolean> {
  return /^test:/m.test((await files.read("Makefile")) ?? "");
}
