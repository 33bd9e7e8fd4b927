import type { ChangedFile } from "../../domain/tickets/worktree";
import type { Checkout } from "./checkout";
import { markGeneratedFiles } from "./generated-files";
import { HeldSettings } from "./held-settings";
import { findChangedHookFiles } from "./hook-files";
import type { GitObjects } from "./objects";
import { addPackageChanges } from "./packages";
import type { TicketWorktree } from "./ticket-worktree";
import { createGitTreeStore } from "./trees";

/** The groups are the old mode, the new mode, the old path of a rename or else a status letter, and the path. */
const RAW_DIFF_ENTRY = /:(\d+) (\d+) \w+ \w+ (?:R\d+\0([^\0]+)|([A-Z]))\0([^\0]+)\0/gy;
/** The groups are the added lines, the removed lines and the path. A binary file has a dash for each count. */
const NUMSTAT_ENTRY = /([\d-]+)\t([\d-]+)\t(?:\0[^\0]+\0)?([^\0]+)\0/gy;
const ABSENT_MODE = "000000";
const PLAIN_MODE = "100644";
/** Git counts one line for a symbolic link or a submodule, which says nothing of how much changes behind it. */
const LINK_MODES = ["120000", "160000"];

/** Lists the files that a result's commit changes, with all that `ChangedFile` says of them, and holds any settings in them. */
export async function recordResultFiles(
  checkout: Checkout,
  worktree: TicketWorktree,
  to: string,
): Promise<ChangedFile[]> {
  const { root, git } = checkout;
  const { objects, baseCommit: from } = worktree;
  const trees = createGitTreeStore(objects);
  const changed = await markGeneratedFiles(objects, from, await listChangesWithRenames(objects, from, to));
  const files = await addPackageChanges(trees, { from, to, files: changed });
  if (git?.commonDir !== objects.commonDir) return files;
  const heldSettings = new HeldSettings(checkout);
  await heldSettings.hold(await heldSettings.findChanged(from, to, files));
  const hookFiles = await findChangedHookFiles({ root, ...git }, trees, { from, to, files });
  return files.map((file) => (hookFiles.includes(file.path) ? { ...file, isHook: true } : file));
}

export async function listChangesWithRenames(objects: GitObjects, from: string, to: string): Promise<ChangedFile[]> {
  if (from === to) return [];
  const args = ["diff-tree", "-r", "-z", "--raw", "--numstat", "--find-renames", from, to];
  const output = await objects.runGitCached([from, to], args);
  const entries = [...output.matchAll(RAW_DIFF_ENTRY)];
  const lineCounts = parseNumstat(output.slice(entries.reduce((length, [entry]) => length + entry.length, 0)));
  const files: ChangedFile[] = [];
  for (const [, base = "", result = "", renamedFrom, status, path = ""] of entries) {
    const counts = [base, result].some((mode) => LINK_MODES.includes(mode)) ? undefined : lineCounts.get(path);
    const modes = result === (base === ABSENT_MODE ? PLAIN_MODE : base) ? {} : { modes: { base, result } };
    if (status === "D") files.push({ path, change: "deleted", ...counts });
    else if (!renamedFrom) files.push({ path, change: status === "A" ? "added" : "modified", ...modes, ...counts });
    else {
      files.push({ path: renamedFrom, change: "deleted", lines: { added: 0, removed: 0 } });
      files.push({ path, change: "added", renamedFrom, ...modes, ...counts });
    }
  }
  return files.sort((a, b) => Buffer.compare(Buffer.from(a.path), Buffer.from(b.path)));
}

function parseNumstat(output: string): Map<string, Pick<ChangedFile, "lines">> {
  const entries = [...output.matchAll(NUMSTAT_ENTRY)].filter(([, added]) => added !== "-");
  return new Map(
    entries.map(([, added, removed, path = ""]) => [
      path,
      { lines: { added: Number(added), removed: Number(removed) } },
    ]),
  );
}
