import { lstat, mkdir, mkdtemp, readdir, readFile, realpath, writeFile } from "node:fs/promises";
import { join, sep } from "node:path";
import { ifMissing } from "../../../domain/refusal";
import { confine } from "../confine";
import { BEYOND_SPARSE, splitNul, usesReftable } from "../git";
import type { Objects } from "../objects";
import { removeFolder } from "../remove-folder";
import { TicketTree } from "../ticket-tree";

const MAX_REPORT_BYTES = 100_000_000;

/**
 * A checkout for checks alone, with the folders of its sandbox. Git does not list it as a worktree, so nothing is left
 * in the person's repository if this process is killed.
 */
export class Scratch {
  readonly tree: TicketTree;
  readonly folders: Record<"output" | "home" | "temporary" | "cache", string>;

  private constructor(
    private readonly root: string,
    commonDir: string,
    base: string,
  ) {
    this.tree = new TicketTree(join(root, "work"), join(root, "git"), commonDir, "", base);
    const [output, home, temporary, cache] = ["output", "home", "tmp", "cache"].map((name) => join(root, name)) as [
      string,
      string,
      string,
      string,
    ];
    this.folders = { output, home, temporary, cache };
  }

  static async make(parent: string, commonDir: string, base: string): Promise<Scratch> {
    await mkdir(parent, { recursive: true, mode: 0o700 });
    const scratch = new Scratch(await realpath(await mkdtemp(parent + sep)), commonDir, base);
    const { path, gitDir } = scratch.tree;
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
  async checkOut(treeish: string, objects: Objects): Promise<void> {
    const { gitDir, commonDir, start } = this.tree;
    const commit = (await objects.isCommit(treeish)) ? treeish : await objects.commit(treeish, [start], "Checks");
    if (usesReftable(commonDir)) await this.tree.git(["update-ref", "--no-deref", "HEAD", commit]);
    else await writeFile(join(gitDir, "HEAD"), `${commit}\n`);
    await this.tree.git(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit], { config: [BEYOND_SPARSE] });
  }

  /** A new folder that a command can write its reports to. */
  async reportsFolder(job: string): Promise<string> {
    const folder = join(this.folders.temporary, `reports-${job}`);
    await mkdir(folder, { recursive: true });
    return folder;
  }

  async reportsIn(folder: string): Promise<string[]> {
    const names = (await readdir(folder).catch(ifMissing)) ?? [];
    return this.read(names.sort().map((name) => join(folder, name)));
  }

  /** The untracked XML files that have been written since a time. */
  async xmlSince(time: number): Promise<string[]> {
    const names = splitNul(
      await this.tree.git(["ls-files", "-z", "--others", "--", "*.xml", ":(exclude)*node_modules/*"]),
    );
    const paths = names.map((name) => join(this.tree.path, name));
    const stats = await Promise.all(paths.map((path) => lstat(path).catch(ifMissing)));
    return this.read(paths.filter((_path, index) => (stats[index]?.mtimeMs ?? 0) > time));
  }

  /** Commands wrote these files, so one that is no ordinary file of this scratch is left out. */
  async read(paths: string[]): Promise<string[]> {
    const texts: string[] = [];
    for (const path of paths) {
      const real = await confine(this.root, path).catch(() => undefined);
      const stats = real && (await lstat(real).catch(ifMissing));
      if (real && stats && stats.isFile() && stats.size <= MAX_REPORT_BYTES) texts.push(await readFile(real, "utf8"));
    }
    return texts;
  }

  readonly withoutRoot = (text: string): string =>
    text.replaceAll(this.tree.path + sep, "").replaceAll(this.tree.path, ".");

  remove(): Promise<void> {
    return removeFolder(this.root);
  }
}
