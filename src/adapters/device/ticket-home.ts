import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ignoreMissingFile } from "../../lib/errors";
import { removeFolder } from "../disk/remove-folder";
import type { TicketWorktree } from "../git/ticket-worktree";

/** This file is in the worktree's git folder, where no command can remove it. */
const ERASE_HOME_FILE = "superagent-erase-home";

export function getTicketHome(store: string, ticket: string): string {
  return join(store, "homes", ticket);
}

/** A running agent would write its session again, so the order to delete the home is kept until the run has ended. */
export async function markHomeForErasure({ gitDir }: TicketWorktree): Promise<void> {
  await writeFile(join(gitDir, ERASE_HOME_FILE), "", { flush: true }).catch(ignoreMissingFile);
}

/** None of the ticket's programs may be running. */
export async function eraseHomeIfMarked(home: string, { gitDir }: TicketWorktree): Promise<void> {
  if (!existsSync(join(gitDir, ERASE_HOME_FILE))) return;
  await removeFolder(home);
  await rm(join(gitDir, ERASE_HOME_FILE), { force: true });
}
