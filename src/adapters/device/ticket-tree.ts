import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { ifMissing, Refusal } from "../../domain/refusal";
import type { ChangedFile } from "../../domain/worktree";
import { DRAFT_SUFFIX } from "./files";
import {
  addAll,
  BEYOND_SPARSE,
  git,
  type GitOptions,
  splitNul,
  submodulePaths,
  usesReftable,
  withoutFilters,
} from "./git";
import { Objects } from "./objects";
import { removeFolder } from "./remove-folder";
import { type Place, writtenSkippedFiles } from "./sparse";

const PRIVATE = "superagent-private";
const MARK = "superagent-restore";
const Mark = z.object({ restore: z.string(), keep: z.array(z.string()).nullable() });

/** The commands that may run a filter. Writing the index reads files too, if their times are too recent to trust. */
const READS_FILES = ["add", "status", "write-tree", "read-tree", "update-index"];

/** Git, in one ticket's worktree. */
export class TicketTree {
  constructor(
    readonly path: string,
    readonly gitDir: string,
    readonly commonDir: string,
    readonly branch: string,
    /** The commit of the ticket's base. */
    readonly start: string,
  ) {}

  get ref(): string {
    return `refs/heads/${this.branch}`;
  }

  get place(): Place {
    return { worktree: this.path, gitDir: this.gitDir };
  }

  get objects(): Objects {
    return new Objects(this.commonDir);
  }

  async git(args: string[], options: GitOptions = {}): Promise<string> {
    const env = { GIT_DIR: this.gitDir, GIT_WORK_TREE: this.path, GIT_OPTIONAL_LOCKS: "0", ...options.env };
    const filters = READS_FILES.includes(args[0] ?? "") ? await withoutFilters(this.commonDir) : [];
    return git(this.path, args, { ...options, env, config: [...filters, ...(options.config ?? [])] });
  }

  /** Holds the commit that the branch was last given, since a person can delete the branch. */
  get tipFile(): string {
    return `${this.path}.tip`;
  }

  /** Returns the branch's tip, after making the branch again if it was deleted. Undefined if there is no commit to put it on. */
  async restoreBranch(): Promise<string | undefined> {
    if (!existsSync(this.commonDir)) return undefined;
    const { objects, ref } = this;
    const tip = await objects.resolve(ref);
    if (tip) return tip;
    const last = await readFile(this.tipFile, "utf8").catch(ifMissing);
    // While the worktree has the files, the base will do: the next commit takes them again.
    for (const candidate of [last, existsSync(this.path) && this.start]) {
      if (!candidate || !(await objects.resolve(candidate))) continue;
      await objects.git(["update-ref", ref, candidate]);
      return candidate;
    }
    return undefined;
  }

  /** Returns the branch's tip. Refuses if git can no longer work in the worktree. */
  async requireBranch(): Promise<string> {
    const tip = existsSync(join(this.gitDir, "gitdir")) && (await this.restoreBranch());
    if (tip) return tip;
    throw new Refusal(
      `The repository no longer knows the worktree ${this.path}. Save what you need from it, and delete it.`,
    );
  }

  async submodules(): Promise<string[]> {
    return submodulePaths(await this.git(["ls-files", "--stage", "-z"]));
  }

  /** Commits all that is not ignored, if anything has changed, and returns the branch's tip. No job may be running. */
  async commit(message: string): Promise<string> {
    const { objects, start, ref } = this;
    await this.unlock();
    const tip = await this.requireBranch();
    const [tree, tipTree] = await Promise.all([this.writeTree(), objects.treeOf(tip)]);
    // A new base joins the history only here, so that the merge is committed with its conflicts resolved.
    const parents = tip === start || (await objects.contains(tip, [start])) ? [tip] : [tip, start];
    if (tree === tipTree && parents.length === 1) return tip;
    const commit = await objects.commit(tree, parents, message);
    // The transaction form prints, which spares simple-git's wait after a silent command.
    await this.git(["update-ref", "--stdin"], { input: `start\nupdate ${ref} ${commit} ${tip}\ncommit\n` });
    await writeFile(this.tipFile, commit);
    return commit;
  }

  /** Also if the Worker takes them out of .gitignore. */
  async neverCommit(paths: string[]): Promise<void> {
    await writeFile(join(this.gitDir, PRIVATE), paths.map((path) => `${path}\0`).join(""));
  }

  /** Those that were copied from the checkout, and are never committed. */
  async privateFiles(): Promise<string[]> {
    return splitNul((await readFile(join(this.gitDir, PRIVATE), "utf8").catch(ifMissing)) ?? "");
  }

  /** Commits what a person has changed by hand, if anything, and returns the branch's tip. */
  async save(): Promise<string> {
    await this.recover();
    return this.commit("Keep the files as they are");
  }

  /** The tree of the files as they are, with the index left alone. No job may be running. */
  async snapshot(): Promise<string> {
    const env = { GIT_INDEX_FILE: join(this.gitDir, `index-${randomUUID()}`) };
    await cp(join(this.gitDir, "index"), env.GIT_INDEX_FILE, { preserveTimestamps: true });
    return this.writeTree(env).finally(() => rm(env.GIT_INDEX_FILE, { force: true }));
  }

  /** Makes the tracked files those of a commit or a tree. No job may be running. */
  async restore(treeish: string): Promise<void> {
    await this.unlock();
    await this.git(["read-tree", "--reset", "-u", "--no-recurse-submodules", treeish]);
  }

  /** Notes what `recover` is to put back, so that a crash cannot leave other files to be taken for the ticket's work. */
  async mark(restore: string, keep: string[] | null): Promise<void> {
    await writeFile(join(this.gitDir, MARK), JSON.stringify({ restore, keep }), { flush: true });
  }

  /** Puts back what was marked, if anything. With a list to `keep`, any other untracked file goes. */
  async recover(): Promise<void> {
    const text = await readFile(join(this.gitDir, MARK), "utf8").catch(ifMissing);
    // An empty file was cut short, before anything had changed.
    if (!text) return;
    const { restore, keep } = Mark.parse(JSON.parse(text));
    await this.restore(restore);
    const left = keep ? (await this.untracked()).filter((path) => !keep.includes(path)) : [];
    for (const path of left) await removeFolder(join(this.path, path));
    await rm(join(this.gitDir, MARK));
  }

  async untracked(): Promise<string[]> {
    return (await this.status()).filter(({ code }) => code === "??").map(({ path }) => path);
  }

  /** It takes no lock, so it can run beside the Worker. */
  async changesNow(): Promise<ChangedFile[]> {
    const tip = await this.requireBranch();
    const [committed, status] = await Promise.all([this.objects.changes(this.start, tip), this.status()]);
    const changes = new Map(committed.map(({ path, change }) => [path, change]));
    for (const { code, path } of status) {
      const inBase = changes.has(path) ? changes.get(path) !== "added" : !/[?A]/.test(code);
      if (!code.includes("D")) changes.set(path, inBase ? "modified" : "added");
      else if (inBase) changes.set(path, "deleted");
      else changes.delete(path);
    }
    return [...changes].map(([path, change]) => ({ path, change })).sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  private async writeTree(env: Record<string, string> = {}): Promise<string> {
    await this.unnest();
    const written = await writtenSkippedFiles(this.place);
    if (written)
      await this.git(["update-index", "--no-skip-worktree", "-z", "--stdin"], {
        config: [BEYOND_SPARSE],
        env,
        input: written,
      });
    // Adding a submodule runs git inside it, under a config that the Worker could have written.
    await this.git([...addAll(await this.submodules()), `:(exclude,glob)**/*${DRAFT_SUFFIX}`], {
      config: [BEYOND_SPARSE],
      env,
    });
    const input = (await this.privateFiles()).map((path) => `${path}\0`).join("");
    if (input) await this.git(["update-index", "--force-remove", "-z", "--stdin"], { env, input });
    return this.git(["write-tree"], { env });
  }

  /** A git that was killed leaves its locks behind. */
  async unlock(): Promise<void> {
    const refs = usesReftable(this.commonDir)
      ? [join(this.gitDir, "reftable", "tables.list")]
      : [join(this.gitDir, "HEAD"), join(this.commonDir, this.ref)];
    for (const lock of [join(this.gitDir, "index"), ...refs]) await rm(`${lock}.lock`, { force: true });
  }

  private async status(): Promise<{ code: string; path: string }[]> {
    const output = await this.git([
      "status",
      "--porcelain",
      "--branch",
      "-z",
      "--untracked-files=all",
      "--no-renames",
      "--ignore-submodules=all",
    ]);
    return splitNul(output)
      .slice(1)
      .map((line) => ({ code: line.slice(0, 2), path: line.slice(3) }));
  }

  /** Scaffolding tools run `git init`. Git would commit such a folder as a bare pointer, so its `.git` is set aside. */
  private async unnest(): Promise<void> {
    const nested = (await this.untracked()).filter((path) => path.endsWith("/"));
    if (nested.length === 0) return;
    await mkdir(`${this.path}.nested`, { recursive: true });
    for (const path of nested) await rename(join(this.path, path, ".git"), join(`${this.path}.nested`, randomUUID()));
    await this.unnest();
  }
}
