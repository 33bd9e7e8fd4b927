import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import * as z from "zod";
import type { DeviceEntry } from "../../domain/sessions/entry";
import type { RebaseRequest } from "../../domain/tickets/rebase-request";
import { shortId } from "../../domain/tickets/ticket";
import { Base, isFromFork, type Worktree } from "../../domain/tickets/worktree";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { truncate } from "../../lib/text";
import { removeFolder } from "../disk/remove-folder";
import { type Checkout, findCheckout, snapshotCheckout } from "../git/checkout";
import { copyIncludedFiles, copyUntrackedFiles } from "../git/included-files";
import { GitObjects } from "../git/objects";
import { readFilterOverrides, runGit } from "../git/run-git";
import { fillSparseWorktree } from "../git/sparse-checkout";
import { fetchSubmodules, listSubmoduleChanges } from "../git/submodules";
import { TicketWorktree } from "../git/ticket-worktree";
import { dropLinksOutOfCheckout, listIgnoredInstructions } from "../project/instructions";

/** Written beside a worktree once it is whole. It names the git folder, because the Worker can rewrite `.git`. */
const WorktreeRecord = z.object({
  version: z.literal(1),
  base: Base,
  commonDir: z.string(),
  start: z.string(),
  /** The last one, so that repeating it gives the same files. */
  errand: z.object({ id: z.number(), tree: z.string(), conflicts: z.array(z.string()), moved: z.boolean() }).optional(),
});
type WorktreeRecord = z.infer<typeof WorktreeRecord>;

const RESTARTED_WARNING =
  "The ticket's worktree and branch were removed, so it goes on from the checkout as it is now.";

/** Makes and finds the worktrees of one repository's tickets. */
export class Worktrees {
  private readonly trees = new Map<string, TicketWorktree>();
  /** Adding a worktree reads the files of all the others, and fails on one that is half made. */
  private readonly inTurn = createMutex();

  constructor(
    private readonly checkout: Checkout,
    private readonly folder: string,
  ) {}

  async prepare(
    ticket: string,
    wanted: Base | null,
    /** The patterns of the ignored files to copy. With null it gets none, nor the ignored instructions. */
    include: string[] | null,
    signal: AbortSignal,
  ): Promise<{ tree: TicketWorktree; worktree: Worktree; fresh: boolean; warnings: string[] }> {
    const found = await this.label(ticket);
    const known = found && (await isUsable(this.tree(ticket, found))) ? found : undefined;
    const label = known ?? (await this.inTurn(() => this.choose(found ? null : wanted)));
    const tree = this.tree(ticket, label);
    const warnings = found && !known ? [RESTARTED_WARNING] : [];
    const fresh = !known || !existsSync(tree.path);
    if (fresh) {
      // A worktree that someone deleted comes back from its branch, with all that was committed.
      await this.inTurn(() => this.add(tree, known ? tree.branch : label.start));
      // They are fetched outside the sandbox, with the person's keys.
      if (!isFromFork(label.base)) warnings.push(...(await fetchSubmodules(tree, signal)));
      if (label.base.kind === "commit" && include) warnings.push(...(await this.copyPrivateFiles(tree, include)));
      await this.saveLabel(ticket, label);
    }
    await tree.applyPlannedRestore();
    const branch = label.base.kind === "commit" ? tree.branch : null;
    return { tree, worktree: { path: tree.path, branch, base: label.base }, fresh, warnings };
  }

  /** Takes over a ticket whose commits have come from another device. Its next run makes the worktree. */
  async adopt(ticket: string, base: Base, tip: string): Promise<Worktree> {
    const label = await this.inTurn(() => this.choose(base));
    const tree = this.tree(ticket, label);
    await tree.objects.runGit(["update-ref", tree.ref, tip]);
    await this.saveLabel(ticket, label);
    return { path: tree.path, branch: tree.branch, base: label.base };
  }

  /** Undefined until the ticket has been prepared. */
  async findOnDisk(ticket: string): Promise<TicketWorktree | undefined> {
    const tree = await this.findRecorded(ticket);
    return tree && existsSync(`${tree.path}.json`) && existsSync(tree.path) ? tree : undefined;
  }

  /** Also if its folder has been deleted. */
  async findRecorded(ticket: string): Promise<TicketWorktree | undefined> {
    const label = this.trees.has(ticket) ? undefined : await this.label(ticket);
    return label ? this.tree(ticket, label) : this.trees.get(ticket);
  }

  async readBase(ticket: string): Promise<Base> {
    const label = await this.label(ticket);
    if (!label) throw new UserError("The ticket's files have been removed.");
    return label.base;
  }

  async listTickets(): Promise<string[]> {
    const names = (await readdir(this.folder).catch(ignoreMissingFile)) ?? [];
    return names.flatMap((name) => /^([0-9a-f]+)\.json$/.exec(name)?.[1] ?? []);
  }

  /** Carries out an errand, short of committing it. */
  async rebase(
    ticket: string,
    tree: TicketWorktree,
    { id, onto, backTo, absorb }: RebaseRequest,
  ): Promise<DeviceEntry> {
    let errand = (await this.label(ticket))?.errand;
    if (errand?.id !== id) {
      const start = onto.kind === "commit" ? onto.commit : tree.baseCommit;
      const tip = await tree.commitIfChanged();
      const merged = absorb
        ? await tree.objects.merge(absorb.from, tip, absorb.to)
        : await tree.objects.merge(backTo ? start : tree.baseCommit, backTo ?? tip, start);
      errand = { id, ...merged, moved: absorb !== undefined || start !== tree.baseCommit };
      const label: WorktreeRecord = { version: 1, base: onto, commonDir: tree.commonDir, start, errand };
      await this.saveLabel(ticket, label);
      this.tree(ticket, label);
    }
    await tree.planRestore(errand.tree, null);
    await tree.applyPlannedRestore();
    return { kind: "restacked", conflicts: errand.conflicts, moved: errand.moved };
  }

  /** Deleting a folder never follows a link in it. */
  remove(ticket: string, branch: "keep" | "delete"): Promise<void> {
    return this.inTurn(async () => {
      const tree = await this.findRecorded(ticket);
      if (!tree) return;
      if (branch === "keep") await refuseSubmoduleChanges(tree);
      for (const folder of [tree.path, `${tree.path}.nested`, tree.gitDir]) await removeFolder(folder);
      if (branch === "keep") return;
      await tree.objects.runGit(["update-ref", "-d", tree.ref]);
      for (const file of [tree.tipFile, `${tree.path}.json`]) await rm(file, { force: true });
      this.trees.delete(ticket);
    });
  }

  /** Returns a notice for each file of instructions that it leaves behind. */
  private async copyPrivateFiles(tree: TicketWorktree, include: string[]): Promise<string[]> {
    const { root } = this.checkout;
    const [copied, ignored] = await Promise.all([
      copyIncludedFiles(root, tree.path, include),
      listIgnoredInstructions(root),
    ]);
    const missing = ignored.filter((path) => !existsSync(join(tree.path, path)));
    const { paths, notices } = await dropLinksOutOfCheckout(root, missing);
    const instructions = await copyUntrackedFiles(root, tree.path, paths);
    await tree.setPrivateFiles([...copied, ...instructions]);
    return notices;
  }

  private async saveLabel(ticket: string, label: WorktreeRecord): Promise<void> {
    const path = join(this.folder, ticket);
    await writeFile(`${path}.new`, JSON.stringify(label), { flush: true });
    await rename(`${path}.new`, `${path}.json`);
  }

  private tree(ticket: string, { commonDir, start }: WorktreeRecord): TicketWorktree {
    const known = this.trees.get(ticket);
    if (known?.baseCommit === start) return known;
    const tree = new TicketWorktree(
      join(this.folder, ticket),
      join(commonDir, "worktrees", ticket),
      commonDir,
      `superagent/${shortId(ticket)}`,
      start,
    );
    this.trees.set(ticket, tree);
    return tree;
  }

  private async label(ticket: string): Promise<WorktreeRecord | undefined> {
    const text = await readFile(join(this.folder, `${ticket}.json`), "utf8").catch(ignoreMissingFile);
    return text === undefined ? undefined : WorktreeRecord.parse(JSON.parse(text));
  }

  private async choose(wanted: Base | null): Promise<WorktreeRecord> {
    await mkdir(this.folder, { recursive: true });
    const base = wanted ?? (await snapshotCheckout(this.checkout));
    if (base.kind === "empty") return { version: 1, base, ...(await this.emptyRepository()) };
    const commonDir = (this.checkout.git ?? (await findCheckout(this.checkout.root)).git)?.commonDir;
    if (!commonDir) throw new UserError(`${this.checkout.root} is no longer a git repository.`);
    // Nothing refers to a snapshot until its ticket starts, so git may prune one that has waited for weeks.
    const pruned = base.commit !== base.head && !(await commitExists(commonDir, base.commit));
    return pruned ? this.choose(null) : { version: 1, base, commonDir, start: base.commit };
  }

  /** A private repository, so that a ticket with no project has commits and changed files like any other. */
  private async emptyRepository(): Promise<{ commonDir: string; start: string }> {
    const commonDir = join(this.folder, "empty.git");
    const env = { GIT_DIR: commonDir };
    await runGit(this.folder, ["init", "--bare"], { env });
    const tree = await runGit(this.folder, ["write-tree"], { env });
    return {
      commonDir,
      start: await runGit(this.folder, ["commit-tree", "--no-gpg-sign", "-m", "Start empty", tree], { env }),
    };
  }

  private async add(tree: TicketWorktree, from: string): Promise<void> {
    const { path, gitDir, commonDir, branch } = tree;
    try {
      // Clear what an attempt that was killed has left.
      for (const left of [path, gitDir]) await removeFolder(left);
      await tree.removeStaleLocks();
      const config = await readFilterOverrides(commonDir);
      await runGit(this.folder, ["worktree", "add", "--no-track", "-B", branch, path, from], {
        env: { GIT_DIR: commonDir },
        config,
      });
      await fillSparseWorktree(tree.paths, config);
    } catch (error) {
      if (!(await commitExists(commonDir, "refs/heads/superagent"))) throw error;
      throw new UserError(
        `Git cannot make ${branch} beside your branch "superagent". Rename that one with \`git branch -m\`.`,
      );
    }
  }
}

async function refuseSubmoduleChanges(tree: TicketWorktree): Promise<void> {
  const changes = existsSync(tree.path) && existsSync(tree.gitDir) ? await listSubmoduleChanges(tree) : [];
  if (changes.length === 0) return;
  throw new UserError(
    `The worktree ${tree.path} was kept, because its branch cannot hold its changes inside submodules: ${truncate(changes.join(", "), 400)}. Copy or undo them, then clean it up.`,
  );
}

async function commitExists(commonDir: string, name: string): Promise<boolean> {
  return (await new GitObjects(commonDir).resolveCommit(name)) !== undefined;
}

/** False if a person has cleaned away all of the ticket's files. Refuses if going on would harm what is left. */
async function isUsable(tree: TicketWorktree): Promise<boolean> {
  const { path, gitDir } = tree;
  if (existsSync(path)) return Boolean(await tree.requireBranch());
  const pointer = (await readFile(join(gitDir, "gitdir"), "utf8").catch(ignoreMissingFile))?.trim();
  if (pointer && existsSync(resolve(gitDir, pointer)))
    throw new UserError(
      `Its worktree was moved to ${dirname(resolve(gitDir, pointer))}. Move it back to ${path} with \`git worktree move\`.`,
    );
  return (await tree.restoreBranch()) !== undefined;
}
