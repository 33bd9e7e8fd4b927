import type { ChangedFile } from "../../domain/tickets/worktree";
import type { Checkout } from "./checkout";
import { HeldSettings } from "./held-settings";
import { findChangedHookFiles } from "./hook-files";
import type { GitObjects } from "./objects";
import type { TicketWorktree } from "./ticket-worktree";
import { createGitTreeStore } from "./trees";

/** The groups are the old mode, the new mode, the old path of a rename or else a status letter, and the path. */
const RAW_DIFF_ENTRY = /:(\d+) (\d+) \w+ \w+ (?:R\d+\0([^\0]+)|([A-Z]))\0([^\0]+)\0/g;
const ABSENT_MODE = "000000";
const PLAIN_MODE = "100644";

/** Lists the files that a result's commit changes, with renames, modes and hooks, and holds any settings in them. */
export async function recordResultFiles(
  checkout: Checkout,
  worktree: TicketWorktree,
  to: string,
): Promise<ChangedFile[]> {
  const { root, git } = checkout;
  const { objects, baseCommit: from } = worktree;
  const files = await listChangesWithRenames(objects, from, to);
  if (git?.commonDir !== objects.commonDir) return files;
  const heldSettings = new HeldSettings(checkout);
  await heldSettings.hold(await heldSettings.findChanged(from, to, files));
  const hookFiles = await findChangedHookFiles({ root, ...git }, createGitTreeStore(objects), { from, to, files });
  return files.map((file) => (hookFiles.includes(file.path) ? { ...file, isHook: true } : file));
}

async function listChangesWithRenames(objects: GitObjects, from: string, to: string): Promise<ChangedFile[]> {
  if (from === to) return [];
  const output = await objects.runGit(["diff-tree", "-r", "-z", "--raw", "--find-renames", from, to]);
  const files: ChangedFile[] = [];
  for (const [, base = "", result = "", renamedFrom, status, path = ""] of output.matchAll(RAW_DIFF_ENTRY)) {
    const modes = result === (base === ABSENT_MODE ? PLAIN_MODE : base) ? {} : { modes: { base, result } };
    if (status === "D") files.push({ path, change: "deleted" });
    else if (!renamedFrom) files.push({ path, change: status === "A" ? "added" : "modified", ...modes });
    else files.push({ path: renamedFrom, change: "deleted" }, { path, change: "added", renamedFrom, ...modes });
  }
  return files.sort((a, b) => Buffer.compare(Buffer.from(a.path), Buffer.from(b.path)));
}
