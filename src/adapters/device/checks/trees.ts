import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onceEach } from "../../../domain/once";
import type { Trees } from "../../../domain/verification";
import { GitError, splitNul } from "../git";
import type { Objects } from "../objects";

/** Commits and trees are named by their ids here, and never by a ref, which could move. */
export function gitTrees(objects: Objects): Trees {
  const entries = async (tree: string): Promise<Map<string, string>> => {
    const lines = splitNul(await objects.git(["ls-tree", "-r", "-z", tree]));
    return new Map(lines.map((line) => [line.slice(line.indexOf("\t") + 1), line]));
  };
  return {
    treeOf: onceEach((commit) => objects.treeOf(commit)),
    changes: (from, to, glob) => objects.changes(from, to, glob),
    merge: (base, ours, theirs) => objects.merge(base, ours, theirs),
    paths: async (tree) => [...(await entries(tree)).keys()],
    read: (tree, path) =>
      objects.bytes(["cat-file", "blob", `${tree}:${path}`]).then(
        (bytes) => (bytes.includes(0) ? undefined : new TextDecoder().decode(bytes)),
        (error: unknown) => (error instanceof GitError ? undefined : Promise.reject(error as Error)),
      ),
    async withFiles(tree, source, paths, texts): Promise<string> {
      if (paths.length + texts.size === 0) return objects.treeOf(tree);
      const [files, theirs] = await Promise.all([entries(tree), entries(source)]);
      for (const path of paths) files.delete(path);
      const lines = [...files.values(), ...paths.flatMap((path) => theirs.get(path) ?? [])];
      for (const [path, text] of texts)
        lines.push(`100644 blob ${await objects.git(["hash-object", "-w", "--stdin"], text)}\t${path}`);
      const folder = await mkdtemp(join(tmpdir(), "superagent-index-"));
      try {
        const env = { GIT_INDEX_FILE: join(folder, "index") };
        await objects.git(["update-index", "-z", "--index-info"], lines.map((line) => `${line}\0`).join(""), env);
        return await objects.git(["write-tree"], undefined, env);
      } finally {
        await rm(folder, { recursive: true, force: true });
      }
    },
  };
}
