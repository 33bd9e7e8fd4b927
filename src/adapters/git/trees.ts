import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { memoizeAsync } from "../../lib/memoize";
import type { TreeStore } from "../../ports/tree-store";
import type { GitObjects } from "./objects";
import { GitError, splitNul } from "./run-git";

/** Commits and trees are named by their ids here, and never by a ref, which could move. */
export function createGitTreeStore(objects: GitObjects): TreeStore {
  const entries = async (tree: string): Promise<Map<string, string>> => {
    const lines = splitNul(await objects.runGit(["ls-tree", "-r", "-z", tree]));
    return new Map(lines.map((line) => [line.slice(line.indexOf("\t") + 1), line]));
  };
  return {
    resolveTree: memoizeAsync((commit) => objects.resolveTree(commit)),
    listChanges: (from, to, glob) => objects.listChanges(from, to, glob),
    merge: (base, ours, theirs) => objects.merge(base, ours, theirs),
    listPaths: async (tree) => [...(await entries(tree)).keys()],
    readFile: (tree, path) =>
      objects.runGitForBytes(["cat-file", "blob", `${tree}:${path}`]).then(
        (bytes) => (bytes.includes(0) ? undefined : new TextDecoder().decode(bytes)),
        (error: unknown) => (error instanceof GitError ? undefined : Promise.reject(error as Error)),
      ),
    async replaceFiles(tree, source, paths, texts): Promise<string> {
      if (paths.length + texts.size === 0) return objects.resolveTree(tree);
      const [files, theirs] = await Promise.all([entries(tree), entries(source)]);
      for (const path of paths) files.delete(path);
      const lines = [...files.values(), ...paths.flatMap((path) => theirs.get(path) ?? [])];
      for (const [path, text] of texts)
        lines.push(`100644 blob ${await objects.runGit(["hash-object", "-w", "--stdin"], text)}\t${path}`);
      const folder = await mkdtemp(join(tmpdir(), "superagent-index-"));
      try {
        const env = { GIT_INDEX_FILE: join(folder, "index") };
        await objects.runGit(["update-index", "-z", "--index-info"], lines.map((line) => `${line}\0`).join(""), env);
        return await objects.runGit(["write-tree"], undefined, env);
      } finally {
        await rm(folder, { recursive: true, force: true });
      }
    },
  };
}
