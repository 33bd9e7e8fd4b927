import { lstat, mkdir, mkdtemp, readdir, readFile, realpath, writeFile } from "node:fs/promises";
import { join, sep } from "node:path";
import { ignoreMissingFile } from "../../lib/errors";
import { removeFolder } from "../disk/remove-folder";
import { resolveInside } from "../disk/resolve-inside";
import type { GitObjects } from "../git/objects";
import { SPARSE_CHECKOUT_OFF, splitNul, usesReftable } from "../git/run-git";
import { TicketWorktree } from "../git/ticket-worktree";

const MAX_REPORT_BYTES = 100_000_000;

/**
 * A checkout for checks alone, with the folders of its sandbox. Git does not list it as a worktree, so nothing is left
 * in the person's repository if this process is killed.
 */
export class ScratchCheckout {
  readonly worktree: TicketWorktree;
  readonly folders: Record<"output" | "home" | "temporary" | "cache", string>;

  private constructor(
    private readonly root: string,
    commonDir: string,
    base: string,
  ) {
    this.worktree = new TicketWorktree(join(root, "work"), join(root, "git"), commonDir, "", base);
    const [output, home, temporary, cache] = ["output", "home", "tmp", "cache"].map((name) => join(root, name)) as [
      string,
      string,
      string,
      string,
    ];
    this.folders = { output, home, temporary, cache };
  }

  static async create(parent: string, commonDir: string, base: string): Promise<ScratchCheckout> {
    await mkdir(parent, { recursive: true, mode: 0o700 });
    const scratch = new ScratchCheckout(await realpath(await mkdtemp(parent + sep)), commonDir, base);
    const { path, gitDir } = scratch.worktree;
    for (const folder of [path, gitDir]) await mkdir(folder);
    await writeFile(join(gitDir, "commondir"), `${commonDir}\n`);
    if (usesReftable(commonDir)) {
      await mkdir(join(gitDir, "reftable"));
      await writeFile(join(gitDir, "HEAD"), "ref: refs/heads/.invalid\n");
    }
    await writeFile(join(path, ".git"), `gitdir: ${gitDir}\n`);
    return scratch;
  }

  /** Makes the tracked files, and HEAD, those of a commit or a tree. No command may be running. */
  async checkOut(treeish: string, objects: GitObjects): Promise<void> {
    const { gitDir, commonDir, baseCommit: start } = this.worktree;
    const commit = (await objects.isCommit(treeish)) ? treeish : await objects.createCommit(treeish, [start], "Checks");
    if (usesReftable(commonDir)) await this.worktree.runGit(["update-ref", "--no-deref", "HEAD", commit]);
    else await writeFile(join(gitDir, "HEAD"), `${commit}\n`);
    await this.worktree.runGit(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit], {
      config: [SPARSE_CHECKOUT_OFF],
    });
  }

  /** A new folder that a command can write its reports to. */
  async createReportsFolder(job: string): Promise<string> {
    const folder = join(this.folders.temporary, `reports-${job}`);
    await mkdir(folder, { recursive: true });
    return folder;
  }

  async readReports(folder: string): Promise<string[]> {
    const names = (await readdir(folder).catch(ignoreMissingFile)) ?? [];
    return this.readFiles(names.sort().map((name) => join(folder, name)));
  }

  /** The untracked XML files that have been written since a time. */
  async readXmlWrittenSince(time: number): Promise<string[]> {
    const names = splitNul(
      await this.worktree.runGit(["ls-files", "-z", "--others", "--", "*.xml", ":(exclude)*node_modules/*"]),
    );
    const paths = names.map((name) => join(this.worktree.path, name));
    const stats = await Promise.all(paths.map((path) => lstat(path).catch(ignoreMissingFile)));
    return this.readFiles(paths.filter((_path, index) => (stats[index]?.mtimeMs ?? 0) > time));
  }

  /** Commands wrote these files, so one that is no ordinary file of this scratch is left out. */
  async readFiles(paths: string[]): Promise<string[]> {
    const texts: string[] = [];
    for (const path of paths) {
      const real = await resolveInside(this.root, path).catch(() => undefined);
      const stats = real && (await lstat(real).catch(ignoreMissingFile));
      if (real && stats && stats.isFile() && stats.size <= MAX_REPORT_BYTES) texts.push(await readFile(real, "utf8"));
    }
    return texts;
  }

  readonly stripWorktreePath = (text: string): string =>
    text.replaceAll(this.worktree.path + sep, "").replaceAll(this.worktree.path, ".");

  remove(): Promise<void> {
    return removeFolder(this.root);
  }
}
