import type { ChangedFile } from "../../domain/tickets/worktree";
import type { Checkout } from "./checkout";
import { HeldSettings } from "./held-settings";
import { findChangedHookFiles } from "./hook-files";
import type { GitObjects } from "./objects";
import { createGitTreeStore } from "./trees";

const RAW_DIFF_ENTRY = /:(\d+) (\d+) \w+ \w+ (?:R\d+\0([^\0]+)|([A-Z]))\0([^\0]+)\0/g;
const [ABSENT, PLAIN] = ["000000", "100644"];

/** The files that a result changes, with what a reviewer must know of each. It also holds the settings that they change. */
export async function recordResultFiles(
  { root, git }: Checkout,
  objects: GitObjects,
  from: string,
  to: string,
): Promise<ChangedFile[]> {
  const files = await listChangesWithRenames(objects, from, to);
  if (git?.commonDir !== objects.commonDir) return files;
  const settings = new HeldSettings(root, objects);
  await settings.hold(await settings.findChanged(from, to, files));
  const hooks = await findChangedHookFiles({ root, ...git }, createGitTreeStore(objects), { from, to, files });
  return files.map((file) => (hooks.includes(file.path) ? { ...file, isHook: true } : file));
}

async function listChangesWithRenames(objects: GitObjects, from: string, to: string): Promise<ChangedFile[]> {
  if (from === to) return [];
  const output = await objects.runGit(["diff-tree", "-r", "-z", "--raw", "--find-renames", from, to]);
  return [...output.matchAll(RAW_DIFF_ENTRY)]
    .flatMap(([, base = "", result = "", renamedFrom, code, path = ""]): ChangedFile[] => {
      if (code === "D") return [{ path, change: "deleted" }];
      const modes = result === (base === ABSENT ? PLAIN : base) ? {} : { modes: { base, result } };
      if (renamedFrom === undefined) return [{ path, change: code === "A" ? "added" : "modified", ...modes }];
      return [
        { path: renamedFrom, change: "deleted" },
        { path, change: "added", renamedFrom, ...modes },
      ];
    })
    .sort((one, other) => Buffer.compare(Buffer.from(one.path), Buffer.from(other.path)));
}
