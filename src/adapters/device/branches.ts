import { existsSync } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Branches, Span } from "../../domain/device";
import { ifMissing, Refusal } from "../../domain/refusal";
import { count } from "../../domain/text";
import { shortId } from "../../domain/ticket";
import { KEEP_DAYS } from "../../domain/undo";
import { type Checkout, findCheckout } from "./checkout";
import { CHECKS_FOLDER, SHARED_FOLDER } from "./checks/machine";
import { KeptCommits } from "./kept-commits";
import { Objects } from "./objects";
import { explain } from "./person-git";
import { removeFolder } from "./remove-folder";
import type { TicketTree } from "./ticket-tree";
import type { Worktrees } from "./worktrees";

const MAX_FILE_BYTES = 20_000_000;
/** The store's folders that have one of their own for each ticket, beside its worktree. */
const SIDE_FOLDERS = ["output", "homes", "tmp", CHECKS_FOLDER];
const CACHES = ["cache", SHARED_FOLDER];

export class LocalBranches implements Branches {
  constructor(
    private readonly checkout: Checkout,
    private readonly store: string,
    private readonly worktrees: Worktrees,
    private readonly isRunning: (ticket: string) => boolean,
  ) {}

  async save(ticket: string): Promise<string | undefined> {
    const tree = await this.worktrees.known(ticket);
    this.refuseRunning(ticket);
    if (tree && existsSync(tree.path)) return tree.save().catch(explain("The ticket's files could not be saved"));
    return tree?.restoreBranch();
  }

  async patch(span: Span): Promise<Buffer> {
    const { objects, start } = await this.open(span);
    return objects.bytes(["diff-tree", "--patch", "--find-renames", "--binary", start, span.commit]);
  }

  async file(span: Span, side: "base" | "result", path: string): Promise<Buffer> {
    const { objects, start } = await this.open(span);
    const entry = await objects.git([
      "ls-tree",
      "--long",
      side === "base" ? start : span.commit,
      "--",
      `:(literal)${path}`,
    ]);
    const [, type, id = "", size] = entry.split(/\s+/);
    if (type === "commit") return Buffer.from(`Submodule at ${id}\n`);
    if (type !== "blob") throw new Refusal(`There is no file ${path} in that commit.`);
    if (Number(size) > MAX_FILE_BYTES)
      throw new Refusal(`${path} has ${count(Number(size), "byte")}, which is too many to show.`);
    return objects.bytes(["cat-file", "blob", id]);
  }

  async conflicts(one: Span, other: Span): Promise<string[]> {
    return (await this.objects()).conflicts(one, other);
  }

  async pack(_ticket: string, want: string[], have: string[]): Promise<Buffer> {
    return (await this.objects()).pack(want, have);
  }

  async unpack(_ticket: string, pack: Buffer): Promise<void> {
    await (await this.objects()).unpack(pack);
  }

  async usage(): Promise<{ tickets: Record<string, number>; cache: number }> {
    const tickets: Record<string, number> = {};
    for (const folder of ["worktrees", ...SIDE_FOLDERS].map((name) => join(this.store, name))) {
      for (const name of (await readdir(folder).catch(ifMissing)) ?? []) {
        const ticket = /^([0-9a-f]+)(\.nested)?$/.exec(name)?.[1];
        if (ticket) tickets[ticket] = (tickets[ticket] ?? 0) + (await sizeOf(join(folder, name)));
      }
    }
    const caches = await Promise.all(CACHES.map((name) => sizeOf(join(this.store, name))));
    return { tickets, cache: caches.reduce((sum, size) => sum + size) };
  }

  async remove(ticket: string, branch: "keep" | "archive" | "delete"): Promise<void> {
    this.refuseRunning(ticket);
    const tree = await this.worktrees.known(ticket);
    const objects = tree?.objects ?? (this.checkout.git && Objects.of(this.checkout));
    const kept = objects && existsSync(objects.commonDir) ? new KeptCommits(objects) : undefined;
    // Saving takes in what has been edited by hand since the ticket was closed.
    const tip = branch === "archive" && tree && (await hasFiles(tree)) ? await this.save(ticket) : undefined;
    if (branch === "delete") await kept?.delete(ticket);
    await this.worktrees.remove(ticket, branch === "delete" ? "delete" : "keep");
    if (tip) await kept?.add(ticket, "branch", tip, tree?.ref);
    for (const name of SIDE_FOLDERS) await removeFolder(join(this.store, name, ticket));
    for (const expired of (await kept?.expire()) ?? []) {
      const archived = await this.worktrees.known(expired);
      if (archived && !(await hasFiles(archived))) await this.worktrees.remove(expired, "delete");
    }
  }

  async restore(ticket: string): Promise<void> {
    const tree = await this.worktrees.known(ticket);
    if (tree && (await tree.objects.resolve(tree.ref))) return;
    const commit = tree && (await new KeptCommits(tree.objects).latestBranch(ticket));
    if (!commit) throw new Refusal(`The commits of ticket ${shortId(ticket)} are no longer kept.`);
    await tree.objects.git(["update-ref", tree.ref, commit]);
  }

  async tip(_ticket: string, branch: string): Promise<string | undefined> {
    return (await this.objects()).resolve(`refs/heads/${branch}`);
  }

  async clearCache(): Promise<void> {
    for (const name of [...CACHES, CHECKS_FOLDER]) await removeFolder(join(this.store, name));
  }

  private refuseRunning(ticket: string): void {
    if (this.isRunning(ticket)) throw new Refusal("Its Worker is at work. Try again when the ticket is at rest.");
  }

  private async open({ ticket, base, commit }: Span): Promise<{ objects: Objects; start: string }> {
    const found =
      base.kind === "commit"
        ? { objects: await this.objects(), start: base.commit }
        : await this.worktrees.known(ticket);
    if (found && (await found.objects.resolve(commit))) return found;
    throw new Refusal(`The ticket's files have been removed. A closed ticket's are kept for ${KEEP_DAYS} days.`);
  }

  private async objects(): Promise<Objects> {
    return Objects.of(this.checkout.git ? this.checkout : await findCheckout(this.checkout.root));
  }
}

async function hasFiles({ path, objects, ref }: TicketTree): Promise<boolean> {
  return existsSync(path) || (await objects.resolve(ref)) !== undefined;
}

/** A file that goes, or a folder that cannot be read, counts for nothing. */
async function sizeOf(path: string): Promise<number> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  const names = await readdir(path).catch(() => []);
  const sizes = await Promise.all(names.map((name) => sizeOf(join(path, name))));
  return sizes.reduce((sum, size) => sum + size, 0);
}
