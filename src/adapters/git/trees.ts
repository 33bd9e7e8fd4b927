import type { TreeStore } from "../../ports/tree-store";
import { joinNul } from "./formats";
import type { GitObjects } from "./objects";
import { GitError, withTemporaryIndex } from "./run-git";

export function createGitTreeStore(objects: GitObjects): TreeStore {
  const readEntriesByPath = async (tree: string): Promise<Map<string, string>> => {
    const entries = await objects.listTreeEntries(tree);
    return new Map(entries.map((entry) => [entry.slice(entry.indexOf("\t") + 1), entry]));
  };
  return {
    resolveTree: (commit) => objects.resolveTree(commit),
    listChanges: (from, to, glob) => objects.listChanges(from, to, glob),
    merge: (base, ours, theirs) => objects.merge(base, ours, theirs),
    listPaths: async (tree) => [...(await readEntriesByPath(tree)).keys()],
    readFile: (tree, path) =>
      objects.runGitForBytes(["cat-file", "blob", `${tree}:${path}`]).then(
        (bytes) => (bytes.includes(0) ? undefined : new TextDecoder().decode(bytes)),
        (error: unknown) => (error instanceof GitError ? undefined : Promise.reject(error as Error)),
      ),
    async replaceFiles(tree, source, paths, texts): Promise<string> {
      if (paths.length + texts.size === 0) return objects.resolveTree(tree);
      const [ownEntries, sourceEntries] = await Promise.all([readEntriesByPath(tree), readEntriesByPath(source)]);
      for (const path of paths) ownEntries.delete(path);
      const entries = [...ownEntries.values(), ...paths.flatMap((path) => sourceEntries.get(path) ?? [])];
      for (const [path, input] of texts)
        entries.push(`100644 blob ${await objects.runGit(["hash-object", "-w", "--stdin"], { input })}\t${path}`);
      return withTemporaryIndex(undefined, async (env) => {
        await objects.runGit(["update-index", "-z", "--index-info"], { input: joinNul(entries), env });
        return objects.runGit(["write-tree"], { env });
      });
    },
  };
}
