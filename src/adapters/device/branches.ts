import { existsSync } from "node:fs";
import { lstat } from "node:fs/promises";
import { basename, join } from "node:path";
import { UNDO_PERIOD_DAYS } from "../../domain/merging/undo";
import { shortId } from "../../domain/tickets/ticket";
import type { ChangedFile, CommitRange } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import type { TicketBranches } from "../../ports/worktree-host";
import { removeAbandonedFolders } from "../checks/abandoned-folders";
import { deleteBatchRefs } from "../checks/batch-refs";
import { CHECK_CACHE_FOLDER, CHECKS_FOLDER, MERGE_QUEUE_OWNER } from "../checks/context";
import { listFolderPaths } from "../disk/read-files";
import { removeFolder } from "../disk/remove-folder";
import { type Checkout, refreshCheckout } from "../git/checkout";
import { KeptCommits } from "../git/kept-commits";
import { GitObjects } from "../git/objects";
import { rethrowGitErrorAs } from "../git/person-git";
import { listChangesWithRenames } from "../git/result-files";
import type { TicketWorktree } from "../git/ticket-worktree";
import { endPreviews } from "../site/preview-files";
import { getTicketHome, markHomeForErasure } from "./ticket-home";
import type { Worktrees } from "./worktrees";

const MAX_FILE_BYTES = 20_000_000;
/** Besides `worktrees`, these folders of the store have a subfolder for each ticket. */
const PER_TICKET_FOLDERS = ["output", "homes", "tmp", CHECKS_FOLDER];
const CACHE_FOLDERS = ["cache", CHECK_CACHE_FOLDER];

/** Reads, archives and deletes tickets' branches and folders. Committing and removing refuse a running ticket. */
export class LocalBranches implements TicketBranches {
  constructor(
    private readonly checkout: Checkout,
    private readonly store: string,
    private readonly worktrees: Worktrees,
    private readonly isRunning: (ticket: string) => boolean,
  ) {}

  async commitWorktree(ticket: string): Promise<string | undefined> {
    const worktree = await this.worktrees.findRecorded(ticket);
    this.refuseIfRunning(ticket);
    if (!worktree || !existsSync(worktree.path)) return worktree?.restoreBranch();
    return worktree.commitIfChanged().catch(rethrowGitErrorAs("The ticket's files could not be saved"));
  }

  async listChanges(range: CommitRange): Promise<ChangedFile[]> {
    const { objects, baseCommit } = await this.locateRange(range);
    return listChangesWithRenames(objects, baseCommit, range.commit);
  }

  async readPatch(range: CommitRange): Promise<Buffer> {
    const { objects, baseCommit } = await this.locateRange(range);
    return objects.runGitForBytes(["diff-tree", "--patch", "--find-renames", "--binary", baseCommit, range.commit]);
  }

  async readFile(range: CommitRange, side: "base" | "result", path: string): Promise<Buffer> {
    const { objects, baseCommit } = await this.locateRange(range);
    const commit = side === "base" ? baseCommit : range.commit;
    const entry = await objects.runGit(["ls-tree", "--long", commit, "--", `:(literal)${path}`]);
    const [, type, id = "", size] = entry.split(/\s+/);
    if (type === "commit") return Buffer.from(`Submodule at ${id}\n`);
    if (type !== "blob") throw new UserError(`There is no file ${path} in that commit.`);
    if (Number(size) > MAX_FILE_BYTES)
      throw new UserError(`${path} has ${formatCount(Number(size), "byte")}, which is too many to show.`);
    return objects.runGitForBytes(["cat-file", "blob", id]);
  }

  async findConflicts(one: CommitRange, other: CommitRange): Promise<string[]> {
    return (await this.openObjects()).findConflicts(one, other);
  }

  async pack(_ticket: string, want: string[], have: string[]): Promise<Buffer> {
    return (await this.openObjects()).createPack(want, have);
  }

  async unpack(_ticket: string, pack: Buffer): Promise<void> {
    await (await this.openObjects()).unpack(pack);
  }

  async findBranchTip(_ticket: string, branch: string): Promise<string | undefined> {
    return (await this.openObjects()).resolveCommit(`refs/heads/${branch}`);
  }

  async measureDiskUsage(): Promise<{ tickets: Record<string, number>; cache: number }> {
    const tickets: Record<string, number> = {};
    for (const name of ["worktrees", ...PER_TICKET_FOLDERS]) {
      for (const path of await listFolderPaths(join(this.store, name))) {
        const ticket = /^([0-9a-f]+)(\.nested)?$/.exec(basename(path))?.[1];
        if (ticket) tickets[ticket] = (tickets[ticket] ?? 0) + (await measureBytes([path]));
      }
    }
    return { tickets, cache: await measureBytes(CACHE_FOLDERS.map((name) => join(this.store, name))) };
  }

  async eraseHome(ticket: string): Promise<void> {
    const worktree = await this.worktrees.findRecorded(ticket);
    if (worktree) await markHomeForErasure(worktree);
    if (!this.isRunning(ticket)) await removeFolder(getTicketHome(this.store, ticket));
  }

  async remove(ticket: string, branch: "keep" | "archive" | "delete"): Promise<void> {
    this.refuseIfRunning(ticket);
    await endPreviews(this.store, ticket);
    const worktree = await this.worktrees.findRecorded(ticket);
    const objects = worktree?.objects ?? (this.checkout.git && GitObjects.forCheckout(this.checkout));
    const keptCommits = objects && existsSync(objects.commonDir) ? new KeptCommits(objects) : undefined;
    const shouldArchive = branch === "archive" && worktree && (await hasFolderOrBranch(worktree));
    // The archive includes what a person has edited by hand since the ticket was closed.
    const tip = shouldArchive ? await this.commitWorktree(ticket) : undefined;
    if (objects && keptCommits && branch !== "keep") await deleteBatchRefs(objects, [ticket]);
    if (branch === "delete") {
      await keptCommits?.delete(ticket);
      // Any saved run of a batch may quote the ticket's files.
      await removeFolder(join(this.store, CHECKS_FOLDER, MERGE_QUEUE_OWNER, "runs"));
      // A preview whose process was killed has left a checkout of the ticket.
      await removeAbandonedFolders(this.store);
    }
    await this.worktrees.remove(ticket, branch === "delete" ? "delete" : "keep");
    if (tip) await keptCommits?.add(ticket, "branch", tip, worktree?.ref);
    for (const name of PER_TICKET_FOLDERS) await removeFolder(join(this.store, name, ticket));
    for (const expiredTicket of (await keptCommits?.deleteExpired()) ?? []) {
      const archived = await this.worktrees.findRecorded(expiredTicket);
      if (archived && !(await hasFolderOrBranch(archived))) await this.worktrees.remove(expiredTicket, "delete");
    }
  }

  async restore(ticket: string): Promise<void> {
    const worktree = await this.worktrees.findRecorded(ticket);
    if (await worktree?.objects.resolveCommit(worktree.ref)) return;
    const commit = worktree && (await new KeptCommits(worktree.objects).findLatestBranchTip(ticket));
    if (!commit) throw new UserError(`The commits of ticket ${shortId(ticket)} are no longer kept.`);
    await worktree.objects.runGit(["update-ref", worktree.ref, commit]);
  }

  async clearCache(): Promise<void> {
    await endPreviews(this.store);
    for (const name of [...CACHE_FOLDERS, CHECKS_FOLDER]) await removeFolder(join(this.store, name));
  }

  private refuseIfRunning(ticket: string): void {
    if (this.isRunning(ticket))
      throw new UserError("The ticket is running. Try again when it has finished or stopped.");
  }

  /** A ticket that has no project keeps its commits in a private repository, which its worktree record names. */
  private async locateRange(range: CommitRange): Promise<{ objects: GitObjects; baseCommit: string }> {
    const found =
      range.base.kind === "commit"
        ? { objects: await this.openObjects(), baseCommit: range.base.commit }
        : await this.worktrees.findRecorded(range.ticket);
    if (found && (await found.objects.resolveCommit(range.commit))) {
      const { objects, baseCommit } = found;
      return { objects, baseCommit: range.since ? await objects.putOnBase(range.since, baseCommit) : baseCommit };
    }
    const rule = `Superagent keeps the files of a closed ticket for ${UNDO_PERIOD_DAYS} days.`;
    throw new UserError(`The ticket's files have been removed. ${rule}`);
  }

  private async openObjects(): Promise<GitObjects> {
    return GitObjects.forCheckout(await refreshCheckout(this.checkout));
  }
}

async function hasFolderOrBranch({ path, objects, ref }: TicketWorktree): Promise<boolean> {
  return existsSync(path) || (await objects.resolveCommit(ref)) !== undefined;
}

/** A file that disappears meanwhile, or a folder that cannot be read, counts as empty. */
async function measureBytes(paths: string[]): Promise<number> {
  const sizes = paths.map(async (path) => {
    const stats = await lstat(path).catch(() => undefined);
    return stats?.isDirectory() ? measureBytes(await listFolderPaths(path).catch(() => [])) : (stats?.size ?? 0);
  });
  return (await Promise.all(sizes)).reduce((sum, size) => sum + size, 0);
}
