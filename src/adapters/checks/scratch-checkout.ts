import { lstat, mkdir, mkdtemp, readFile, realpath, writeFile } from "node:fs/promises";
import { join, sep } from "node:path";
import { ignoreMissingFile } from "../../lib/errors";
import { tryResolveInside } from "../disk/worktree-paths";
import { SPARSE_CHECKOUT_OFF } from "../git/formats";
import type { GitObjects } from "../git/objects";
import { TicketWorktree } from "../git/ticket-worktree";

const MAX_REPORT_BYTES = 100_000_000;

/**
 * A temporary checkout for checks, with the folders of its sandbox. Git does not list it as a worktree, so nothing is
 * left in the person's repository if this process is killed.
 */
export class ScratchCheckout {
  readonly folders: Record<"output" | "home" | "temporary" | "cache", string>;

  private constructor(
    readonly root: string,
    readonly worktree: TicketWorktree,
  ) {
    const inRoot = (name: string): string => join(root, name);
    this.folders = { output: inRoot("output"), home: inRoot("home"), temporary: inRoot("tmp"), cache: inRoot("cache") };
  }

  static async create(parentFolder: string, objects: GitObjects, baseCommit: string): Promise<ScratchCheckout> {
    await mkdir(parentFolder, { recursive: true, mode: 0o700 });
    const root = await realpath(await mkdtemp(parentFolder + sep));
    const [path, gitDir] = [join(root, "work"), join(root, "git")];
    for (const folder of [path, gitDir]) await mkdir(folder);
    await writeFile(join(gitDir, "commondir"), `${objects.commonDir}\n`);
    if (objects.usesReftable) {
      await mkdir(join(gitDir, "reftable"));
      await writeFile(join(gitDir, "HEAD"), "ref: refs/heads/.invalid\n");
    }
    await writeFile(join(path, ".git"), `gitdir: ${gitDir}\n`);
    return new ScratchCheckout(root, new TicketWorktree(path, gitDir, objects.commonDir, "", baseCommit));
  }

  /** Sets HEAD and the tracked files to a commit or a tree. No command may be running. */
  async checkOut(treeish: string): Promise<void> {
    const { worktree } = this;
    const isCommit = (await worktree.objects.runGitCached([treeish], ["cat-file", "-t", treeish])) === "commit";
    const commit = isCommit ? treeish : await worktree.objects.createCommit(treeish, [worktree.baseCommit], "Checks");
    if (worktree.objects.usesReftable) await worktree.runGit(["update-ref", "--no-deref", "HEAD", commit]);
    else await writeFile(join(worktree.gitDir, "HEAD"), `${commit}\n`);
    const args = ["read-tree", "--reset", "-u", "--no-recurse-submodules", commit];
    await worktree.runGit(args, { config: [SPARSE_CHECKOUT_OFF] });
  }

  /** Reads the untracked XML files that have been written since a time. */
  async readXmlWrittenSince(timeMs: number): Promise<string[]> {
    const names = await this.worktree.listFiles("--others", "--", "*.xml", ":(exclude)*node_modules/*");
    const paths = names.map((name) => join(this.worktree.path, name));
    const stats = await Promise.all(paths.map((path) => lstat(path).catch(ignoreMissingFile)));
    return this.readFiles(paths.filter((_path, index) => (stats[index]?.mtimeMs ?? 0) > timeMs));
  }

  /** Commands have written these files, so any path that is not an ordinary file inside the root is skipped. */
  async readFiles(paths: string[]): Promise<string[]> {
    const texts: string[] = [];
    for (const path of paths) {
      const file = tryResolveInside(this.root, path);
      if (!file) continue;
      const stats = await lstat(file).catch(ignoreMissingFile);
      if (stats?.isFile() && stats.size <= MAX_REPORT_BYTES) texts.push(await readFile(file, "utf8"));
    }
    return texts;
  }

  /** Makes paths in a text relative, since the checkout's own path differs from run to run. */
  readonly stripWorktreePath = (text: string): string =>
    text.replaceAll(this.worktree.path + sep, "").replaceAll(this.worktree.path, ".");
}
