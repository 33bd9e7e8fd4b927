import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { UserError } from "../../lib/errors";
import { resolveInside } from "../disk/resolve-inside";
import type { TicketWorktree } from "../git/ticket-worktree";

/** Refuses to change a file in a submodule. Returns what the Worker must be told if git would leave the file out. */
export async function checkCommittable(tree: TicketWorktree, given: string): Promise<string> {
  const path = relative(await realpath(tree.path), await resolveInside(tree.path, given)).replaceAll(sep, "/");
  const submodules = existsSync(join(tree.path, ".gitmodules")) ? await tree.listSubmodules() : [];
  const submodule = submodules.find((folder) => path.startsWith(`${folder}/`));
  if (submodule) {
    throw new UserError(
      `${given} is in the submodule ${submodule}, which is another repository, so your result cannot hold a change to it. Do without, or finish and say what must change there.`,
    );
  }
  const ignored = await tree.runGit(["check-ignore", "--stdin", "-z"], { input: `./${path}\0` }).catch(() => "");
  return ignored && "\n[Git ignores this file, so neither your result nor the checks will have this change.]";
}
