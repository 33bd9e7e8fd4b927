import type { ChangedFile } from "../../../domain/tickets/worktree";

/** Finds the changes that git might not be able to merge with another, from their paths alone. */
export class PathIndex<Owner> {
  private readonly atPath = new Map<string, Owner[]>();
  private readonly belowFolder = new Map<string, Owner[]>();

  /** A path remembers only its last `maxOwners` owners, so that a file that everyone changes costs no more. */
  constructor(private readonly maxOwners = 1) {}

  add(owner: Owner, files: ChangedFile[]): this {
    const paths = listTouchedPaths(files);
    const note = (owners: Map<string, Owner[]>, path: string): unknown =>
      owners.set(path, [...(owners.get(path) ?? []), owner].slice(-this.maxOwners));
    for (const path of paths) note(this.atPath, path);
    for (const folder of new Set(paths.flatMap(listParentFolders))) note(this.belowFolder, folder);
    return this;
  }

  /** Returns who has changed one of these paths, or has a file where the other has a folder, and at which paths. */
  findSharing(files: ChangedFile[]): Map<Owner, string[]> {
    const shared = new Map<Owner, string[]>();
    for (const path of listTouchedPaths(files)) {
      const atOrAbove = [path, ...listParentFolders(path)].flatMap((other) => this.atPath.get(other) ?? []);
      for (const owner of new Set([...atOrAbove, ...(this.belowFolder.get(path) ?? [])])) {
        if (!shared.has(owner)) shared.set(owner, []);
        shared.get(owner)?.push(path);
      }
    }
    return shared;
  }
}

/** A file that leaves its folder touches that folder, because git may take the whole folder as renamed. */
function listTouchedPaths(files: ChangedFile[]): string[] {
  const leftFolders = files.flatMap(({ path, renamedFrom = "" }) => {
    const folder = listParentFolders(renamedFrom).at(-1);
    return folder === undefined || folder === listParentFolders(path).at(-1) ? [] : folder;
  });
  return [...new Set([...files.map(({ path }) => path), ...leftFolders])];
}

function listParentFolders(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
