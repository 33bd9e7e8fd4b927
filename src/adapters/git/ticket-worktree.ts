import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import type { ChangedFile } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import { readTextIfExists } from "../disk/read-files";
import { removeFolder } from "../disk/remove-folder";
import { DRAFT_SUFFIX } from "../disk/worktree-paths";
import {
  addAllArgs,
  type GitStatus,
  joinNul,
  parseStatus,
  parseSubmodulePaths,
  SPARSE_CHECKOUT_OFF,
  splitNul,
  STATUS_ARGS,
} from "./formats";
import { GitObjects } from "./objects";
import { type GitOptions, runGitInWorktree, type WorktreePaths } from "./run-git";
import { isSparse, listSkippedFiles } from "./sparse-checkout";

const PRIVATE_LIST_FILE = "superagent-private";
const PLANNED_RESTORE_FILE = "superagent-restore";
/** `restore` is a commit or a tree. `keep` lists the untracked files to keep, and null keeps them all. */
const PlannedRestore = z.object({ restore: z.string(), keep: z.array(z.string()).nullable() });

/** These git commands may run a filter. Writing the index reads any file whose time is too recent to trust. */
const FILTERING_COMMANDS = ["add", "status", "write-tree", "read-tree", "update-index"];

/** The filter overrides come with the status, so that the commands which follow need not read them again. */
type WorktreeStatus = GitStatus & { filterOverrides: string[] };

/** If a person has switched the worktree to another commit, `isOnBranch` is false and `files` compare with that one. */
type TicketBranchStatus = WorktreeStatus & { tip: string; isOnBranch: boolean };

/**
 * Runs git in one ticket's worktree. Git runs outside the sandbox, so no job may be running while a method commits,
 * snapshots or restores the files.
 */
export class TicketWorktree {
  readonly paths: WorktreePaths;
  readonly objects: GitObjects;
  readonly ref: string;
  /** This file holds the latest commit of the branch, since a person can delete the branch. */
  readonly tipFile: string;
  private lastCommit: string | undefined;

  constructor(
    readonly path: string,
    readonly gitDir: string,
    readonly commonDir: string,
    readonly branch: string,
    readonly baseCommit: string,
  ) {
    this.paths = { worktree: path, gitDir };
    this.objects = new GitObjects(commonDir);
    this.ref = `refs/heads/${branch}`;
    this.tipFile = `${path}.tip`;
  }

  async runGit(args: string[], options: GitOptions & { filterOverrides?: string[] } = {}): Promise<string> {
    const mayRunFilter = FILTERING_COMMANDS.includes(args[0] ?? "");
    const overrides = options.filterOverrides ?? (mayRunFilter ? await this.objects.readFilterOverrides() : []);
    const env = { GIT_OPTIONAL_LOCKS: "0", ...options.env };
    return runGitInWorktree(this.paths, args, { ...options, env, config: [...overrides, ...(options.config ?? [])] });
  }

  async listFiles(...args: string[]): Promise<string[]> {
    return splitNul(await this.runGit(["ls-files", "-z", ...args]));
  }

  async listSubmodules(): Promise<string[]> {
    return parseSubmodulePaths(await this.runGit(["ls-files", "--stage", "-z"]));
  }

  /** Returns the branch's tip, and first recreates the branch if it was deleted. Undefined if its commits are gone. */
  async restoreBranch(): Promise<string | undefined> {
    if (!existsSync(this.commonDir)) return undefined;
    const tip = await this.objects.resolveCommit(this.ref);
    if (tip) return tip;
    // While the worktree has the files, the base is good enough, because the next commit includes them again.
    for (const candidate of [await readTextIfExists(this.tipFile), existsSync(this.path) && this.baseCommit]) {
      if (!candidate || !(await this.objects.resolveCommit(candidate))) continue;
      await this.objects.runGit(["update-ref", this.ref, candidate]);
      return candidate;
    }
    return undefined;
  }

  /** Returns the branch's tip, or throws if git can no longer work in the worktree. */
  async requireBranch(): Promise<string> {
    const tip = existsSync(join(this.gitDir, "gitdir")) && (await this.restoreBranch());
    if (tip) return tip;
    const advice = "Save what you need from it, and delete it.";
    throw new UserError(`The repository no longer knows the worktree ${this.path}. ${advice}`);
  }

  /** Private files were copied from the checkout. They are never committed, even if the Worker edits .gitignore. */
  async setPrivateFiles(paths: string[]): Promise<void> {
    await writeFile(join(this.gitDir, PRIVATE_LIST_FILE), joinNul(paths));
  }

  async listPrivateFiles(): Promise<string[]> {
    return splitNul((await readTextIfExists(this.gitDir, PRIVATE_LIST_FILE)) ?? "");
  }

  /** Commits every file that is not ignored, if anything has changed, and returns the branch's tip. */
  async commitAll(message: string): Promise<string> {
    return this.commitFiles(await this.readBranchStatus(), message);
  }

  /** Commits what a person has changed by hand, if anything, and returns the branch's tip. */
  async commitIfChanged(): Promise<string> {
    await this.applyPlannedRestore();
    const status = await this.readBranchStatus();
    const isClean = status.isOnBranch && status.files.length === 0 && !isSparse(this.paths);
    if (isClean && (await this.containsBase(status.tip))) return status.tip;
    return this.commitFiles(status, "Keep the files as they are");
  }

  /** Returns a tree of the files as they are, without changing the index. */
  async snapshotFiles(): Promise<string> {
    const env = { GIT_INDEX_FILE: join(this.gitDir, `index-${randomUUID()}`) };
    await cp(join(this.gitDir, "index"), env.GIT_INDEX_FILE, { preserveTimestamps: true });
    return this.writeTree(await this.readStatus(), env).finally(() => rm(env.GIT_INDEX_FILE, { force: true }));
  }

  /** Saves what to restore later, so that files which a crash leaves behind are not mistaken for the ticket's work. */
  async planRestore(restore: string, keep: string[] | null): Promise<void> {
    await writeFile(join(this.gitDir, PLANNED_RESTORE_FILE), JSON.stringify({ restore, keep }), { flush: true });
  }

  async applyPlannedRestore(): Promise<void> {
    const text = await readTextIfExists(this.gitDir, PLANNED_RESTORE_FILE);
    // An empty plan was interrupted while it was being written, before any file had changed.
    if (!text) return;
    const { restore, keep } = PlannedRestore.parse(JSON.parse(text));
    await this.removeStaleLocks();
    await this.runGit(["read-tree", "--reset", "-u", "--no-recurse-submodules", restore]);
    const unwanted = keep ? (await this.readStatus()).untracked.filter((path) => !keep.includes(path)) : [];
    for (const path of unwanted) await removeFolder(join(this.path, path));
    await rm(join(this.gitDir, PLANNED_RESTORE_FILE));
  }

  /** Lists what differs from the base, committed or not. This takes no lock, so it can run beside the Worker. */
  async listCurrentChanges(): Promise<ChangedFile[]> {
    const { tip, files } = await this.readBranchStatus();
    const committed = await this.objects.listChanges(this.baseCommit, tip);
    const changes = new Map(committed.map(({ path, change }) => [path, change]));
    for (const { code, path } of files) {
      const isInBase = changes.has(path) ? changes.get(path) !== "added" : !/[?A]/.test(code);
      if (!code.includes("D")) changes.set(path, isInBase ? "modified" : "added");
      else if (isInBase) changes.set(path, "deleted");
      else changes.delete(path);
    }
    return [...changes].map(([path, change]) => ({ path, change })).sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  /** A git process that was killed leaves its lock files behind. */
  async removeStaleLocks(): Promise<void> {
    const refFiles = this.objects.usesReftable
      ? [join(this.gitDir, "reftable", "tables.list")]
      : [join(this.gitDir, "HEAD"), join(this.commonDir, this.ref)];
    for (const file of [join(this.gitDir, "index"), ...refFiles]) await rm(`${file}.lock`, { force: true });
  }

  async readStatus(): Promise<WorktreeStatus> {
    const filterOverrides = await this.objects.readFilterOverrides();
    const output = await this.runGit([...STATUS_ARGS, "--ignore-submodules=all"], { filterOverrides });
    return { ...parseStatus(output), filterOverrides };
  }

  /** Recreates the ticket's branch if it was deleted. */
  private async readBranchStatus(): Promise<TicketBranchStatus> {
    if (!existsSync(join(this.gitDir, "gitdir"))) await this.requireBranch();
    const status = await this.readStatus();
    if (status.head && status.branch === this.branch) return { ...status, tip: status.head, isOnBranch: true };
    const tip = await this.requireBranch();
    return { ...(await this.readStatus()), tip, isOnBranch: false };
  }

  private async commitFiles(status: TicketBranchStatus, message: string): Promise<string> {
    const { tip } = status;
    await this.removeStaleLocks();
    const [tree, tipTree] = await Promise.all([this.writeTree(status), this.objects.resolveTree(tip)]);
    // A new base joins the history only here, so that the merge is committed with its conflicts resolved.
    const parents = (await this.containsBase(tip)) ? [tip] : [tip, this.baseCommit];
    if (tree === tipTree && parents.length === 1) return tip;
    const commit = await this.objects.createCommit(tree, parents, message);
    await this.runGit(["update-ref", this.ref, commit, tip]);
    await writeFile(this.tipFile, commit);
    this.lastCommit = commit;
    return commit;
  }

  private async containsBase(tip: string): Promise<boolean> {
    return tip === this.baseCommit || tip === this.lastCommit || this.objects.containsCommits(tip, [this.baseCommit]);
  }

  private async writeTree(status: WorktreeStatus, env: Record<string, string> = {}): Promise<string> {
    await this.moveNestedGitFolders(status);
    const options = { env, filterOverrides: status.filterOverrides };
    const sparseOff = { ...options, config: [SPARSE_CHECKOUT_OFF] };
    // `git add` would pass over a file that a sparse worktree leaves out, but that the Worker has written anyway.
    const written = joinNul((await listSkippedFiles(this.paths)).filter((path) => existsSync(join(this.path, path))));
    if (written)
      await this.runGit(["update-index", "--no-skip-worktree", "-z", "--stdin"], { ...sparseOff, input: written });
    // Adding a submodule would run git inside it, under a config that the Worker could have written.
    await this.runGit([...addAllArgs(await this.listSubmodules()), `:(exclude,glob)**/*${DRAFT_SUFFIX}`], sparseOff);
    const input = joinNul(await this.listPrivateFiles());
    if (input) await this.runGit(["update-index", "--force-remove", "-z", "--stdin"], { ...options, input });
    return this.runGit(["write-tree"], options);
  }

  /** Scaffolding tools run `git init`. Git would commit such a folder as a pointer, so its `.git` is moved away. */
  private async moveNestedGitFolders({ untracked }: GitStatus): Promise<void> {
    const nested = untracked.filter((path) => path.endsWith("/"));
    if (nested.length === 0) return;
    await mkdir(`${this.path}.nested`, { recursive: true });
    for (const path of nested) await rename(join(this.path, path, ".git"), join(`${this.path}.nested`, randomUUID()));
    await this.moveNestedGitFolders(await this.readStatus());
  }
}
