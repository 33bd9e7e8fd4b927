import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../domain/refusal";
import { oneLine } from "../../domain/text";
import { git } from "./git";
import type { TicketTree } from "./ticket-tree";

/** Returns a warning for what could not be fetched. */
export async function fetchSubmodules(tree: TicketTree, signal: AbortSignal): Promise<string[]> {
  const { path } = tree;
  if (!existsSync(join(path, ".gitmodules"))) return [];
  if (await tree.git(["diff-tree", "--name-only", tree.start, "HEAD", "--", ".gitmodules"]))
    return ["The Worker has changed .gitmodules, so the submodules were not fetched again."];
  const { SSH_AUTH_SOCK } = process.env;
  try {
    // Marking them active for this command, unlike --init, leaves the repository's shared config alone.
    await git(path, ["submodule", "update", "--recursive", "--checkout"], {
      config: ["submodule.active=."],
      env: SSH_AUTH_SOCK ? { SSH_AUTH_SOCK } : {},
      signal,
    });
    return [];
  } catch (error) {
    signal.throwIfAborted();
    return [`A submodule could not be fetched, so the ticket runs without it. ${oneLine(messageOf(error), 400)}`];
  }
}
