import { existsSync } from "node:fs";
import { rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ignoreMissingFile } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { removeFolder } from "../disk/remove-folder";
import { splitNul } from "../git/formats";
import { ignoreExitCodeOne } from "../git/run-git";
import type { TicketWorktree } from "../git/ticket-worktree";
import type { Worktrees } from "./worktrees";

/** These files are in a worktree's git folder, and so are removed with it. The first one's time is that of the last build. */
const BUILT_FILE = "superagent-built";
const CLEANED_FILE = "superagent-cleaned";
/** Tools make these folders again. Any other ignored file may be someone's work. */
const REBUILDABLE_FOLDER = /(^|\/)(node_modules|\.venv|\.tox|target|\.gradle|\.next|\.turbo)\/$/;

const CLEANED_WARNING =
  "While the ticket rested, its installed packages and build caches were deleted (superagent.machine.maxRestingWorktrees). The set-up, if there is one, runs again before the next command.";

/** Limits how many worktrees of tickets that are not running keep their installed packages and build caches. */
export class RestingWorktrees {
  private readonly running = new Set<string>();
  private readonly mutex = createMutex();
  private cleaning: { ticket: string; done: Promise<void> } | undefined;

  constructor(private readonly worktrees: Worktrees) {}

  /** Protects the ticket's worktree until `markResting`. Returns a warning if it was cleaned since its last build. */
  async markRunning(ticket: string): Promise<string | undefined> {
    this.running.add(ticket);
    if (this.cleaning?.ticket === ticket) await this.cleaning.done;
    const worktree = await this.worktrees.findOnDisk(ticket);
    return worktree && existsSync(join(worktree.gitDir, CLEANED_FILE)) ? CLEANED_WARNING : undefined;
  }

  markResting(ticket: string): void {
    this.running.delete(ticket);
  }

  /** Call this before a build. If it is the worktree's first, this makes room for it by cleaning the oldest. */
  async noteBuild({ gitDir }: TicketWorktree, maxResting: number): Promise<void> {
    const isFirst = !existsSync(join(gitDir, BUILT_FILE));
    await writeFile(join(gitDir, BUILT_FILE), "");
    await rm(join(gitDir, CLEANED_FILE), { force: true });
    if (isFirst) await this.mutex(() => this.cleanOldest(maxResting));
  }

  private async cleanOldest(maxResting: number): Promise<void> {
    const built: { ticket: string; worktree: TicketWorktree; at: number }[] = [];
    for (const ticket of await this.worktrees.listTickets()) {
      const worktree = this.running.has(ticket) ? undefined : await this.worktrees.findOnDisk(ticket);
      const stats = worktree && (await stat(join(worktree.gitDir, BUILT_FILE)).catch(ignoreMissingFile));
      if (worktree && stats) built.push({ ticket, worktree, at: stats.mtimeMs });
    }
    for (const { ticket, worktree } of built.sort((one, other) => other.at - one.at).slice(maxResting)) {
      if (this.running.has(ticket)) continue;
      // A worktree that cannot be cleaned must not fail another ticket's command. It is tried again the next time.
      this.cleaning = { ticket, done: removeRebuildableFolders(worktree).catch(() => undefined) };
      await this.cleaning.done;
    }
  }
}

async function listRebuildableFolders(worktree: TicketWorktree): Promise<string[]> {
  const ignored = await worktree.listFiles("--others", "--ignored", "--exclude-standard", "--directory");
  const included = await worktree.listPrivateFiles();
  const folders = ignored.filter(
    (path) => REBUILDABLE_FOLDER.test(path) && !included.some((file) => file.startsWith(path)),
  );
  if (folders.length === 0) return [];
  // `ls-files` also lists a folder that is not ignored itself, if all its files are. Those may be someone's data.
  const input = folders.map((folder) => `./${folder}\0`).join("");
  const confirmed = await worktree.runGit(["check-ignore", "--stdin", "-z"], { input }).catch(ignoreExitCodeOne);
  return splitNul(confirmed ?? "");
}

async function removeRebuildableFolders(worktree: TicketWorktree): Promise<void> {
  const folders = await listRebuildableFolders(worktree);
  if (folders.length > 0) await writeFile(join(worktree.gitDir, CLEANED_FILE), "", { flush: true });
  for (const folder of folders) await removeFolder(join(worktree.path, folder));
  await rm(join(worktree.gitDir, BUILT_FILE));
}
