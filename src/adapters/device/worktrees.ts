import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { isInstructionFile } from "../../domain/knowledge/instruction-files";
import type { DeviceEntry } from "../../domain/sessions/entry";
import type { RebaseRequest } from "../../domain/tickets/rebase-request";
import { shortId } from "../../domain/tickets/ticket";
import { Base, isFromFork, type Worktree } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { truncate } from "../../lib/text";
import { replaceFileAtomically } from "../disk/durable";
import { listFolderPaths, readTextIfExists } from "../disk/read-files";
import { removeFolder } from "../disk/remove-folder";
import { tryResolveInside } from "../disk/worktree-paths";
import { type Checkout, refreshCheckout, snapshotCheckout } from "../git/checkout";
import { copyIncludedFiles, copyUntrackedFiles } from "../git/included-files";
import { GitObjects } from "../git/objects";
import { runGit } from "../git/run-git";
import { fillSparseWorktree } from "../git/sparse-checkout";
import { fetchSubmodules, listSubmoduleChanges } from "../git/submodules";
import { TicketWorktree } from "../git/ticket-worktree";
import { listIgnoredInstructions } from "../project/instructions";

/** Saved as `TICKET.json` beside a worktree, once the worktree is complete. */
const WorktreeRecord = z.object({
  version: z.literal(1),
  base: Base,
  /** The git folder is recorded because the Worker can rewrite the worktree's `.git` file. */
  commonDir: z.string(),
  /** The commit of the base. */
  start: z.string(),
  /** The outcome of the latest rebase request, so that repeating the request gives the same files. */
  errand: z.object({ id: z.number(), tree: z.string(), conflicts: z.array(z.string()), moved: z.boolean() }).optional(),
});
type WorktreeRecord = z.infer<typeof WorktreeRecord>;

const RESTARTED_WARNING =
  "The ticket's worktree and branch were removed, so it starts again from the current checkout.";

/** Creates, finds and removes the worktrees of one repository's tickets. */
export class Worktrees {
  private readonly byTicket = new Map<string, TicketWorktree>();
  /** `git worktree add` reads the files of all other worktrees, and fails on one that is half made. */
  private readonly mutex = createMutex();

  constructor(
    private readonly checkout: Checkout,
    private readonly folder: string,
  ) {}

  async prepare(
    ticket: string,
    requestedBase: Base | null,
    /** Patterns for the untracked files to copy. With null, not even ignored instruction files are copied. */
    include: string[] | null,
    signal: AbortSignal,
  ): Promise<{ worktree: TicketWorktree; summary: Worktree; fresh: boolean; warnings: string[] }> {
    const saved = await this.readRecord(ticket);
    const canResume = saved !== undefined && (await isUsable(this.open(ticket, saved)));
    const record = canResume ? saved : await this.mutex(() => this.buildFirstRecord(saved ? null : requestedBase));
    const { base } = record;
    const worktree = this.open(ticket, record);
    const warnings = saved && !canResume ? [RESTARTED_WARNING] : [];
    const fresh = !canResume || !existsSync(worktree.path);
    if (fresh) {
      // A worktree that someone deleted comes back from its branch, with all that was committed.
      await this.mutex(() => this.addToGit(worktree, canResume ? worktree.branch : record.start));
      // Submodules are fetched outside the sandbox, with the person's keys, so a fork must not choose their addresses.
      if (!isFromFork(base)) warnings.push(...(await fetchSubmodules(worktree, signal)));
      if (base.kind === "commit" && include) warnings.push(...(await this.copyPrivateFiles(worktree, include)));
      await this.saveRecord(ticket, record);
    }
    await worktree.applyPlannedRestore();
    const summary = { path: worktree.path, branch: base.kind === "commit" ? worktree.branch : null, base };
    return { worktree, summary, fresh, warnings };
  }

  /** Takes over a ticket whose commits have come from another device. The ticket's next run creates the worktree. */
  async adopt(ticket: string, base: Base, tip: string): Promise<Worktree> {
    const record = await this.mutex(() => this.buildFirstRecord(base));
    const { objects, ref, path, branch } = this.open(ticket, record);
    await objects.runGit(["update-ref", ref, tip]);
    await this.saveRecord(ticket, record);
    return { path, branch, base: record.base };
  }

  async findOnDisk(ticket: string): Promise<TicketWorktree | undefined> {
    const worktree = await this.findRecorded(ticket);
    return worktree && existsSync(this.recordPath(ticket)) && existsSync(worktree.path) ? worktree : undefined;
  }

  /** Finds a ticket's worktree even if its folder has been deleted. */
  async findRecorded(ticket: string): Promise<TicketWorktree | undefined> {
    const record = this.byTicket.has(ticket) ? undefined : await this.readRecord(ticket);
    return record ? this.open(ticket, record) : this.byTicket.get(ticket);
  }

  async readBase(ticket: string): Promise<Base> {
    const record = await this.readRecord(ticket);
    if (!record) throw new UserError("The ticket's files have been removed.");
    return record.base;
  }

  async listTickets(): Promise<string[]> {
    const paths = await listFolderPaths(this.folder);
    return paths.flatMap((path) => /^([0-9a-f]+)\.json$/.exec(basename(path))?.[1] ?? []);
  }

  /** Puts the ticket's changes on the requested base, in the worktree's files. The result is not committed. */
  async rebase(ticket: string, worktree: TicketWorktree, request: RebaseRequest): Promise<DeviceEntry> {
    const { id, onto, backTo, absorb } = request;
    const { objects, commonDir, baseCommit } = worktree;
    let outcome = (await this.readRecord(ticket))?.errand;
    if (outcome?.id !== id) {
      const newBase = onto.kind === "commit" ? onto.commit : baseCommit;
      const tip = await worktree.commitIfChanged();
      const merged = absorb
        ? await objects.merge(absorb.from, tip, absorb.to)
        : await objects.merge(backTo ? newBase : baseCommit, backTo ?? tip, newBase);
      outcome = { id, ...merged, moved: absorb !== undefined || newBase !== baseCommit };
      const record: WorktreeRecord = { version: 1, base: onto, commonDir, start: newBase, errand: outcome };
      await this.saveRecord(ticket, record);
      // Opening the worktree again replaces the remembered one, which has the old base.
      this.open(ticket, record);
    }
    await worktree.planRestore(outcome.tree, null);
    await worktree.applyPlannedRestore();
    return { kind: "restacked", conflicts: outcome.conflicts, moved: outcome.moved };
  }

  remove(ticket: string, branch: "keep" | "delete"): Promise<void> {
    return this.mutex(async () => {
      const worktree = await this.findRecorded(ticket);
      if (!worktree) return;
      if (branch === "keep") await refuseSubmoduleChanges(worktree);
      for (const folder of [worktree.path, `${worktree.path}.nested`, worktree.gitDir]) await removeFolder(folder);
      if (branch === "keep") return;
      await worktree.objects.runGit(["update-ref", "-d", worktree.ref]);
      for (const file of [worktree.tipFile, this.recordPath(ticket)]) await rm(file, { force: true });
      this.byTicket.delete(ticket);
    });
  }

  /** Copies the included files and the ignored instructions. Returns a notice for each instruction file left behind. */
  private async copyPrivateFiles(worktree: TicketWorktree, include: string[]): Promise<string[]> {
    const { root } = this.checkout;
    const included = await copyIncludedFiles(root, worktree.path, include);
    const missing = (await listIgnoredInstructions(root)).filter((path) => !existsSync(join(worktree.path, path)));
    const instructions: string[] = [];
    const notices: string[] = [];
    for (const path of missing) {
      if (tryResolveInside(root, path)) instructions.push(path);
      else if (isInstructionFile(path))
        notices.push(
          `The Worker was not given ${path}, because it is a link out of the repository. To have it copied, add it to superagent.worktree.include.`,
        );
    }
    await worktree.setPrivateFiles([...included, ...(await copyUntrackedFiles(root, worktree.path, instructions))]);
    return notices;
  }

  /** Returns the ticket's worktree object, and replaces the remembered one if the base has changed. */
  private open(ticket: string, { commonDir, start }: WorktreeRecord): TicketWorktree {
    const remembered = this.byTicket.get(ticket);
    if (remembered?.baseCommit === start) return remembered;
    const gitDir = join(commonDir, "worktrees", ticket);
    const branch = `superagent/${shortId(ticket)}`;
    const worktree = new TicketWorktree(join(this.folder, ticket), gitDir, commonDir, branch, start);
    this.byTicket.set(ticket, worktree);
    return worktree;
  }

  private recordPath(ticket: string): string {
    return join(this.folder, `${ticket}.json`);
  }

  private async readRecord(ticket: string): Promise<WorktreeRecord | undefined> {
    const text = await readTextIfExists(this.recordPath(ticket));
    return text === undefined ? undefined : WorktreeRecord.parse(JSON.parse(text));
  }

  private saveRecord(ticket: string, record: WorktreeRecord): Promise<void> {
    return replaceFileAtomically(this.recordPath(ticket), JSON.stringify(record));
  }

  /** With no requested base, the ticket starts from a snapshot of the checkout. */
  private async buildFirstRecord(requestedBase: Base | null): Promise<WorktreeRecord> {
    await mkdir(this.folder, { recursive: true });
    const base = requestedBase ?? (await snapshotCheckout(this.checkout));
    if (base.kind === "empty") return { version: 1, base, ...(await this.createEmptyRepository()) };
    const commonDir = (await refreshCheckout(this.checkout)).git?.commonDir;
    if (!commonDir) throw new UserError(`${this.checkout.root} is no longer a git repository.`);
    // No ref points to a snapshot until its ticket starts, so git may prune one that has waited for weeks.
    const isPruned = base.commit !== base.head && !(await new GitObjects(commonDir).resolveCommit(base.commit));
    return isPruned ? this.buildFirstRecord(null) : { version: 1, base, commonDir, start: base.commit };
  }

  /** A ticket with no project gets a private repository, so that it has commits and changed files like any other. */
  private async createEmptyRepository(): Promise<{ commonDir: string; start: string }> {
    const commonDir = join(this.folder, "empty.git");
    const git = (...args: string[]): Promise<string> => runGit(this.folder, args, { env: { GIT_DIR: commonDir } });
    await git("init", "--bare");
    return {
      commonDir,
      start: await git("commit-tree", "--no-gpg-sign", "-m", "Start empty", await git("write-tree")),
    };
  }

  private async addToGit(worktree: TicketWorktree, startPoint: string): Promise<void> {
    const { path, gitDir, commonDir, branch, objects } = worktree;
    try {
      // An earlier attempt that was killed may have left these behind.
      for (const folder of [path, gitDir]) await removeFolder(folder);
      await worktree.removeStaleLocks();
      const config = await objects.readFilterOverrides();
      const args = ["worktree", "add", "--no-track", "-B", branch, path, startPoint];
      await runGit(this.folder, args, { env: { GIT_DIR: commonDir }, config });
      await fillSparseWorktree(worktree.paths, config);
    } catch (error) {
      if (!(await objects.resolveCommit("refs/heads/superagent"))) throw error;
      const advice = "Rename your branch with `git branch -m`.";
      throw new UserError(`Git cannot create the branch ${branch} beside your branch "superagent". ${advice}`);
    }
  }
}

async function refuseSubmoduleChanges(worktree: TicketWorktree): Promise<void> {
  const changes = existsSync(worktree.path) && existsSync(worktree.gitDir) ? await listSubmoduleChanges(worktree) : [];
  if (changes.length === 0) return;
  throw new UserError(
    `The worktree ${worktree.path} was kept, because its branch cannot hold its changes inside submodules: ${truncate(changes.join(", "), 400)}. Copy or undo them, then clean it up.`,
  );
}

/** False if a person has deleted both the worktree and its branch. Throws if going on would harm what is left. */
async function isUsable(worktree: TicketWorktree): Promise<boolean> {
  const { path, gitDir } = worktree;
  if (existsSync(path)) return Boolean(await worktree.requireBranch());
  const pointer = (await readTextIfExists(gitDir, "gitdir"))?.trim();
  if (!pointer || !existsSync(resolve(gitDir, pointer))) return (await worktree.restoreBranch()) !== undefined;
  const advice = `Move it back to ${path} with \`git worktree move\`.`;
  throw new UserError(`The ticket's worktree was moved to ${dirname(resolve(gitDir, pointer))}. ${advice}`);
}
