import { randomUUID } from "node:crypto";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { ChangedFile } from "../../domain/worktree";
import { DRAFT_SUFFIX } from "./files";
import { addAll, BEYOND_SPARSE, git, type GitOptions, splitNul, withoutFilters } from "./git";

const CHANGES: Partial<Record<string, ChangedFile["change"]>> = { A: "added", D: "deleted" };

/** The commands that may run a filter. Writing the index reads files too, if their times are too recent to trust. */
const READS_FILES = ["add", "status", "write-tree"];

/** Git, in one ticket's worktree. */
export class TicketTree {
  constructor(
    readonly path: string,
    readonly gitDir: string,
    readonly branch: string,
    /** The commit that the ticket started from. */
    readonly start: string,
  ) {}

  async git(args: string[], options: GitOptions = {}): Promise<string> {
    const env = { GIT_DIR: this.gitDir, GIT_WORK_TREE: this.path, GIT_OPTIONAL_LOCKS: "0" };
    const filters = READS_FILES.includes(args[0] ?? "") ? await withoutFilters(this.commonDir) : [];
    return git(this.path, args, { ...options, env, config: [...filters, ...(options.config ?? [])] });
  }

  get commonDir(): string {
    return join(this.gitDir, "..", "..");
  }

  async submodules(): Promise<string[]> {
    return splitNul(await this.git(["ls-files", "--stage", "-z"])).flatMap(
      (line) => /^160000 \w+ \d\t([^]+)/.exec(line)?.[1] ?? [],
    );
  }

  /** Commits all that is not ignored, if anything has changed, and returns the branch's tip. No job may be running. */
  async commit(message: string): Promise<string> {
    const ref = `refs/heads/${this.branch}`;
    for (const lock of [
      join(this.gitDir, "index.lock"),
      join(this.gitDir, "HEAD.lock"),
      join(this.commonDir, `${ref}.lock`),
    ]) {
      await rm(lock, { force: true });
    }
    await this.unnest();
    // Adding a submodule runs git inside it, under a config that the Worker could have written.
    await this.git([...addAll(await this.submodules()), `:(exclude,glob)**/*${DRAFT_SUFFIX}`], {
      config: [BEYOND_SPARSE],
    });
    const [tree, tips] = await Promise.all([this.git(["write-tree"]), this.git(["rev-parse", ref, `${ref}^{tree}`])]);
    const [tip, tipTree] = tips.split("\n") as [string, string];
    if (tree === tipTree) return tip;
    const commit = await this.git(["commit-tree", "--no-gpg-sign", "-p", tip, tree], {
      input: `${message.replaceAll("\0", "")}\n`,
    });
    // The transaction form prints, which spares simple-git's wait after a silent command.
    await this.git(["update-ref", "--stdin"], { input: `start\nupdate ${ref} ${commit} ${tip}\ncommit\n` });
    return commit;
  }

  async changesIn(commit: string): Promise<ChangedFile[]> {
    return commit === this.start
      ? []
      : parseChanges(await this.git(["diff-tree", "-r", "-z", "--name-status", this.start, commit]));
  }

  /** It takes no lock, so it can run beside the Worker. */
  async changesNow(): Promise<ChangedFile[]> {
    const [committed, status] = await Promise.all([
      this.git(["diff-tree", "-r", "-z", "--name-status", this.start, "HEAD"]),
      this.status(),
    ]);
    const changes = new Map(parseChanges(committed).map(({ path, change }) => [path, change]));
    for (const { code, path } of status) {
      const inBase = changes.has(path) ? changes.get(path) !== "added" : !/[?A]/.test(code);
      if (!code.includes("D")) changes.set(path, inBase ? "modified" : "added");
      else if (inBase) changes.set(path, "deleted");
      else changes.delete(path);
    }
    return [...changes].map(([path, change]) => ({ path, change })).sort((a, b) => (a.path < b.path ? -1 : 1));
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
    const nested = (await this.status()).filter(({ code, path }) => code === "??" && path.endsWith("/"));
    if (nested.length === 0) return;
    await mkdir(`${this.path}.nested`, { recursive: true });
    for (const { path } of nested)
      await rename(join(this.path, path, ".git"), join(`${this.path}.nested`, randomUUID()));
    await this.unnest();
  }
}

function parseChanges(nameStatus: string): ChangedFile[] {
  return [...nameStatus.matchAll(/([A-Z])\0([^\0]+)\0/g)].map(([, code = "", path = ""]) => ({
    path,
    change: CHANGES[code] ?? "modified",
  }));
}
