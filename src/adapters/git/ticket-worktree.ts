import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import type { ChangedFile } from "../../domain/tickets/worktree";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import { removeFolder } from "../disk/remove-folder";
import { DRAFT_SUFFIX } from "../executor/file-tools";
import { GitObjects } from "./objects";
import {
  addAllArgs,
  type GitOptions,
  parseSubmodulePaths,
  readFilterOverrides,
  runGit,
  SPARSE_CHECKOUT_OFF,
  splitNul,
  usesReftable,
} from "./run-git";
import { isSparse, listWrittenSkippedFiles, type WorktreePaths } from "./sparse-checkout";

const PRIVATE_LIST_FILE = "superagent-private";
const PLANNED_RESTORE_FILE = "superagent-restore";
const PlannedRestore = z.object({ restore: z.string(), keep: z.array(z.string()).nullable() });

/** The commands that may run a filter. Writing the index reads files too, if their times are too recent to trust. */
const FILTERING_COMMANDS = ["add", "status", "write-tree", "read-tree", "update-index"];

/** In porcelain v2: an untracked path, or a code and the six fields of a change or the eight of a conflict, and a path. */
const STATUS_LINE = /^(?:\?|[1u] (..)(?:(?<=^1 ..)(?: \S+){6}|(?<=^u ..)(?: \S+){8})) (.+)$/s;

interface WorktreeStatus {
  /** Absent if HEAD names a branch that has been deleted. */
  head: string | undefined;
  branch: string | undefined;
  files: { code: string; path: string }[];
  /** The settings that turned the filters off, for the commands that follow. */
  filters: string[];
}

/** Unless `isOnBranch`, a person may have switched the worktree to another commit, against which `files` differ. */
type TicketBranchStatus = WorktreeStatus & { tip: string; isOnBranch: boolean };

/** Git, in one ticket's worktree. */
export class TicketWorktree {
  private lastCommit: string | undefined;

  constructor(
    readonly path: string,
    readonly gitDir: string,
    readonly commonDir: string,
    readonly branch: string,
    /** The commit of the ticket's base. */
    readonly baseCommit: string,
  ) {}

  get ref(): string {
    return `refs/heads/${this.branch}`;
  }

  get paths(): WorktreePaths {
    return { worktree: this.path, gitDir: this.gitDir };
  }

  get objects(): GitObjects {
    return new GitObjects(this.commonDir);
  }

  /** A caller that runs several commands reads the `filters` once, and passes them to each. */
  async runGit(args: string[], options: GitOptions & { filters?: string[] } = {}): Promise<string> {
    const env = { GIT_DIR: this.gitDir, GIT_WORK_TREE: this.path, GIT_OPTIONAL_LOCKS: "0", ...options.env };
    const filters =
      options.filters ?? (FILTERING_COMMANDS.includes(args[0] ?? "") ? await readFilterOverrides(this.commonDir) : []);
    return runGit(this.path, args, { ...options, env, config: [...filters, ...(options.config ?? [])] });
  }

  /** Holds the commit that the branch was last given, since a person can delete the branch. */
  get tipFile(): string {
    return `${this.path}.tip`;
  }

  /** Returns the branch's tip, after making the branch again if it was deleted. Undefined if there is no commit to put it on. */
  async restoreBranch(): Promise<string | undefined> {
    if (!existsSync(this.commonDir)) return undefined;
    const { objects, ref } = this;
    const tip = await objects.resolveCommit(ref);
    if (tip) return tip;
    const last = await readFile(this.tipFile, "utf8").catch(ignoreMissingFile);
    // While the worktree has the files, the base will do: the next commit takes them again.
    for (const candidate of [last, existsSync(this.path) && this.baseCommit]) {
      if (!candidate || !(await objects.resolveCommit(candidate))) continue;
      await objects.runGit(["update-ref", ref, candidate]);
      return candidate;
    }
    return undefined;
  }

  /** Returns the branch's tip. Refuses if git can no longer work in the worktree. */
  async requireBranch(): Promise<string> {
    const tip = existsSync(join(this.gitDir, "gitdir")) && (await this.restoreBranch());
    if (tip) return tip;
    throw new UserError(
      `The repository no longer knows the worktree ${this.path}. Save what you need from it, and delete it.`,
    );
  }

  async listSubmodules(): Promise<string[]> {
    return parseSubmodulePaths(await this.runGit(["ls-files", "--stage", "-z"]));
  }

  /** Commits all that is not ignored, if anything has changed, and returns the branch's tip. No job may be running. */
  async commitAll(message: string): Promise<string> {
    return this.commitFrom(await this.inspect(), message);
  }

  /** Also if the Worker takes them out of .gitignore. */
  async setPrivateFiles(paths: string[]): Promise<void> {
    await writeFile(join(this.gitDir, PRIVATE_LIST_FILE), paths.map((path) => `${path}\0`).join(""));
  }

  /** Those that were copied from the checkout, and are never committed. */
  async listPrivateFiles(): Promise<string[]> {
    return splitNul((await readFile(join(this.gitDir, PRIVATE_LIST_FILE), "utf8").catch(ignoreMissingFile)) ?? "");
  }

  /** Commits what a person has changed by hand, if anything, and returns the branch's tip. */
  async commitIfChanged(): Promise<string> {
    await this.applyPlannedRestore();
    const state = await this.inspect();
    const isSaved = state.isOnBranch && state.files.length === 0 && !isSparse(this.paths);
    if (isSaved && (await this.hasStart(state.tip))) return state.tip;
    return this.commitFrom(state, "Keep the files as they are");
  }

  /** The tree of the files as they are, with the index left alone. No job may be running. */
  async snapshotFiles(): Promise<string> {
    const env = { GIT_INDEX_FILE: join(this.gitDir, `index-${randomUUID()}`) };
    await cp(join(this.gitDir, "index"), env.GIT_INDEX_FILE, { preserveTimestamps: true });
    return this.writeTree(await this.status(), env).finally(() => rm(env.GIT_INDEX_FILE, { force: true }));
  }

  /** Makes the tracked files those of a commit or a tree. No job may be running. */
  async restore(treeish: string): Promise<void> {
    await this.removeStaleLocks();
    await this.runGit(["read-tree", "--reset", "-u", "--no-recurse-submodules", treeish]);
  }

  /** Notes what `recover` is to put back, so that a crash cannot leave other files to be taken for the ticket's work. */
  async planRestore(restore: string, keep: string[] | null): Promise<void> {
    await writeFile(join(this.gitDir, PLANNED_RESTORE_FILE), JSON.stringify({ restore, keep }), { flush: true });
  }

  /** Puts back what was marked, if anything. With a list to `keep`, any other untracked file goes. */
  async applyPlannedRestore(): Promise<void> {
    const text = await readFile(join(this.gitDir, PLANNED_RESTORE_FILE), "utf8").catch(ignoreMissingFile);
    // An empty file was cut short, before anything had changed.
    if (!text) return;
    const { restore, keep } = PlannedRestore.parse(JSON.parse(text));
    await this.restore(restore);
    const left = keep ? (await this.listUntracked()).filter((path) => !keep.includes(path)) : [];
    for (const path of left) await removeFolder(join(this.path, path));
    await rm(join(this.gitDir, PLANNED_RESTORE_FILE));
  }

  async listUntracked(): Promise<string[]> {
    return untrackedPaths(await this.status());
  }

  /** It takes no lock, so it can run beside the Worker. */
  async listCurrentChanges(): Promise<ChangedFile[]> {
    const { tip, files } = await this.inspect();
    const committed = await this.objects.listChanges(this.baseCommit, tip);
    const changes = new Map(committed.map(({ path, change }) => [path, change]));
    for (const { code, path } of files) {
      const inBase = changes.has(path) ? changes.get(path) !== "added" : !/[?A]/.test(code);
      if (!code.includes("D")) changes.set(path, inBase ? "modified" : "added");
      else if (inBase) changes.set(path, "deleted");
      else changes.delete(path);
    }
    return [...changes].map(([path, change]) => ({ path, change })).sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  private async commitFrom(state: TicketBranchStatus, message: string): Promise<string> {
    const { objects, baseCommit: start, ref } = this;
    const { tip } = state;
    await this.removeStaleLocks();
    const [tree, tipTree] = await Promise.all([this.writeTree(state), objects.resolveTree(tip)]);
    // A new base joins the history only here, so that the merge is committed with its conflicts resolved.
    const parents = (await this.hasStart(tip)) ? [tip] : [tip, start];
    if (tree === tipTree && parents.length === 1) return tip;
    const commit = await objects.createCommit(tree, parents, message);
    // The transaction form prints, which spares simple-git's wait after a silent command.
    await this.runGit(["update-ref", "--stdin"], { input: `start\nupdate ${ref} ${commit} ${tip}\ncommit\n` });
    await writeFile(this.tipFile, commit);
    this.lastCommit = commit;
    return commit;
  }

  private async hasStart(tip: string): Promise<boolean> {
    return tip === this.baseCommit || tip === this.lastCommit || this.objects.containsCommits(tip, [this.baseCommit]);
  }

  /** The status, with the tip of the ticket's branch, which is made again if it was deleted. */
  private async inspect(): Promise<TicketBranchStatus> {
    if (!existsSync(join(this.gitDir, "gitdir"))) await this.requireBranch();
    const status = await this.status();
    if (status.head && status.branch === this.branch) return { ...status, tip: status.head, isOnBranch: true };
    const tip = await this.requireBranch();
    return { ...(await this.status()), tip, isOnBranch: false };
  }

  private async writeTree(status: WorktreeStatus, env: Record<string, string> = {}): Promise<string> {
    await this.unnest(status);
    const options = { env, filters: status.filters };
    const beyondSparse = { ...options, config: [SPARSE_CHECKOUT_OFF] };
    const written = await listWrittenSkippedFiles(this.paths);
    if (written)
      await this.runGit(["update-index", "--no-skip-worktree", "-z", "--stdin"], { ...beyondSparse, input: written });
    // Adding a submodule runs git inside it, under a config that the Worker could have written.
    await this.runGit([...addAllArgs(await this.listSubmodules()), `:(exclude,glob)**/*${DRAFT_SUFFIX}`], beyondSparse);
    const input = (await this.listPrivateFiles()).map((path) => `${path}\0`).join("");
    if (input) await this.runGit(["update-index", "--force-remove", "-z", "--stdin"], { ...options, input });
    return this.runGit(["write-tree"], options);
  }

  /** A git that was killed leaves its locks behind. */
  async removeStaleLocks(): Promise<void> {
    const refs = usesReftable(this.commonDir)
      ? [join(this.gitDir, "reftable", "tables.list")]
      : [join(this.gitDir, "HEAD"), join(this.commonDir, this.ref)];
    for (const lock of [join(this.gitDir, "index"), ...refs]) await rm(`${lock}.lock`, { force: true });
  }

  private async status(): Promise<WorktreeStatus> {
    const filters = await readFilterOverrides(this.commonDir);
    const flags = ["--branch", "--no-ahead-behind", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];
    const lines = splitNul(await this.runGit(["status", "--porcelain=v2", "-z", ...flags], { filters }));
    const files = lines.flatMap((line) => {
      const [, code = "??", path] = STATUS_LINE.exec(line) ?? [];
      return path ? { code, path } : [];
    });
    const head = /^# branch\.oid ([0-9a-f]+)$/.exec(lines[0] ?? "")?.[1];
    return { head, branch: lines[1]?.slice("# branch.head ".length), files, filters };
  }

  /** Scaffolding tools run `git init`. Git would commit such a folder as a bare pointer, so its `.git` is set aside. */
  private async unnest(status: WorktreeStatus): Promise<void> {
    const nested = untrackedPaths(status).filter((path) => path.endsWith("/"));
    if (nested.length === 0) return;
    await mkdir(`${this.path}.nested`, { recursive: true });
    for (const path of nested) await rename(join(this.path, path, ".git"), join(`${this.path}.nested`, randomUUID()));
    await this.unnest(await this.status());
  }
}

function untrackedPaths({ files }: WorktreeStatus): string[] {
  return files.filter(({ code }) => code === "??").map(({ path }) => path);
}
