import { existsSync } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import { UNDO_PERIOD_DAYS } from "../../domain/merging/undo";
import { shortId } from "../../domain/tickets/ticket";
import type { CommitRange } from "../../domain/tickets/worktree";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import type { TicketBranches } from "../../ports/worktree-host";
import { CHECK_CACHE_FOLDER, CHECKS_FOLDER } from "../checks/context";
import { removeFolder } from "../disk/remove-folder";
import { type Checkout, findCheckout } from "../git/checkout";
import { KeptCommits } from "../git/kept-commits";
import { GitObjects } from "../git/objects";
import { rethrowGitErrorAs } from "../git/person-git";
import type { TicketWorktree } from "../git/ticket-worktree";
import type { Worktrees } from "./worktrees";

const MAX_FILE_BYTES = 20_000_000;
/** The store's folders that have one of their own for each ticket, beside its worktree. */
const PER_TICKET_FOLDERS = ["output", "homes", "tmp", CHECKS_FOLDER];
const CACHE_FOLDERS = ["cache", CHECK_CACHE_FOLDER];

export class LocalBranches implements TicketBranches {
  constructor(
    private readonly checkout: Checkout,
    private readonly store: string,
    private readonly worktrees: Worktrees,
    private readonly isRunning: (ticket: string) => boolean,
  ) {}

  async commitWorktree(ticket: string): Promise<string | undefined> {
    const tree = await this.worktrees.findRecorded(ticket);
    this.refuseRunning(ticket);
    if (tree && existsSync(tree.path))
      return tree.commitIfChanged().catch(rethrowGitErrorAs("The ticket's files could not be saved"));
    return tree?.restoreBranch();
  }

  async readPatch(span: CommitRange): Promise<Buffer> {
    const { objects, baseCommit } = await this.open(span);
    return objects.runGitForBytes(["diff-tree", "--patch", "--find-renames", "--binary", baseCommit, span.commit]);
  }

  async readFile(span: CommitRange, side: "base" | "result", path: string): Promise<Buffer> {
    const { objects, baseCommit } = await this.open(span);
    const entry = await objects.runGit([
      "ls-tree",
      "--long",
      side === "base" ? baseCommit : span.commit,
      "--",
      `:(literal)${path}`,
    ]);
    const [, type, id = "", size] = entry.split(/\s+/);
    if (type === "commit") return Buffer.from(`Submodule at ${id}\n`);
    if (type !== "blob") throw new UserError(`There is no file ${path} in that commit.`);
    if (Number(size) > MAX_FILE_BYTES)
      throw new UserError(`${path} has ${formatCount(Number(size), "byte")}, which is too many to show.`);
    return objects.runGitForBytes(["cat-file", "blob", id]);
  }

  async findConflicts(one: CommitRange, other: CommitRange): Promise<string[]> {
    return (await this.objects()).findConflicts(one, other);
  }

  async pack(_ticket: string, want: string[], have: string[]): Promise<Buffer> {
    return (await this.objects()).createPack(want, have);
  }

  async unpack(_ticket: string, pack: Buffer): Promise<void> {
    await (await this.objects()).unpack(pack);
  }

  async measureDiskUsage(): Promise<{ tickets: Record<string, number>; cache: number }> {
    const tickets: Record<string, number> = {};
    for (const folder of ["worktrees", ...PER_TICKET_FOLDERS].map((name) => join(this.store, name))) {
      for (const name of (await readdir(folder).catch(ignoreMissingFile)) ?? []) {
        const ticket = /^([0-9a-f]+)(\.nested)?$/.exec(name)?.[1];
        if (ticket) tickets[ticket] = (tickets[ticket] ?? 0) + (await measureBytes(join(folder, name)));
      }
    }
    const caches = await Promise.all(CACHE_FOLDERS.map((name) => measureBytes(join(this.store, name))));
    return { tickets, cache: caches.reduce((sum, size) => sum + size) };
  }

  async remove(ticket: string, branch: "keep" | "archive" | "delete"): Promise<void> {
    this.refuseRunning(ticket);
    const tree = await this.worktrees.findRecorded(ticket);
    const objects = tree?.objects ?? (this.checkout.git && GitObjects.forCheckout(this.checkout));
    const kept = objects && existsSync(objects.commonDir) ? new KeptCommits(objects) : undefined;
    // Saving takes in what has been edited by hand since the ticket was closed.
    const tip =
      branch === "archive" && tree && (await hasWorktreeOrBranch(tree)) ? await this.commitWorktree(ticket) : undefined;
    if (branch === "delete") await kept?.delete(ticket);
    await this.worktrees.remove(ticket, branch === "delete" ? "delete" : "keep");
    if (tip) await kept?.add(ticket, "branch", tip, tree?.ref);
    for (const name of PER_TICKET_FOLDERS) await removeFolder(join(this.store, name, ticket));
    for (const expired of (await kept?.deleteExpired()) ?? []) {
      const archived = await this.worktrees.findRecorded(expired);
      if (archived && !(await hasWorktreeOrBranch(archived))) await this.worktrees.remove(expired, "delete");
    }
  }

  async restore(ticket: string): Promise<void> {
    const tree = await this.worktrees.findRecorded(ticket);
    if (tree && (await tree.objects.resolveCommit(tree.ref))) return;
    const commit = tree && (await new KeptCommits(tree.objects).findLatestBranchTip(ticket));
    if (!commit) throw new UserError(`The commits of ticket ${shortId(ticket)} are no longer kept.`);
    await tree.objects.runGit(["update-ref", tree.ref, commit]);
  }

  async findBranchTip(_ticket: string, branch: string): Promise<string | undefined> {
    return (await this.objects()).resolveCommit(`refs/heads/${branch}`);
  }

  async clearCache(): Promise<void> {
    for (const name of [...CACHE_FOLDERS, CHECKS_FOLDER]) await removeFolder(join(this.store, name));
  }

  private refuseRunning(ticket: string): void {
    if (this.isRunning(ticket)) throw new UserError("Its Worker is at work. Try again when the ticket is at rest.");
  }

  private async open({ ticket, base, commit }: CommitRange): Promise<{ objects: GitObjects; baseCommit: string }> {
    const found =
      base.kind === "commit"
        ? { objects: await this.objects(), baseCommit: base.commit }
        : await this.worktrees.findRecorded(ticket);
    if (found && (await found.objects.resolveCommit(commit))) return found;
    throw new UserError(
      `The ticket's files have been removed. A closed ticket's are kept for ${UNDO_PERIOD_DAYS} days.`,
    );
  }

  private async objects(): Promise<GitObjects> {
    return GitObjects.forCheckout(this.checkout.git ? this.checkout : await findCheckout(this.checkout.root));
  }
}

async function hasWorktreeOrBranch({ path, objects, ref }: TicketWorktree): Promise<boolean> {
  return existsSync(path) || (await objects.resolveCommit(ref)) !== undefined;
}

/** A file that goes, or a folder that cannot be read, counts for nothing. */
async function measureBytes(path: string): Promise<number> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  const names = await readdir(path).catch(() => []);
  const sizes = await Promise.all(names.map((name) => measureBytes(join(path, name))));
  return sizes.reduce((sum, size) => sum + size, 0);
}
