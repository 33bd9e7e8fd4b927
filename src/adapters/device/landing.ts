import { lstatSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf, messageOf, Refusal } from "../../domain/refusal";
import { clip } from "../../domain/text";
import type { ChangedFile } from "../../domain/worktree";
import { git, type GitOptions, ifNone, splitNul } from "./git";

const UNFINISHED = { MERGE_HEAD: "merge", CHERRY_PICK_HEAD: "cherry-pick", REVERT_HEAD: "revert" };

/** The only code that changes a person's checkout. It runs git as they would, and touches only the files that land. */
export class Landing {
  constructor(private readonly root: string) {}

  async branch(): Promise<string | undefined> {
    return (await this.git(["branch", "--show-current"])) || undefined;
  }

  /** Refuses unless a commit can be made on `target`, here and now. */
  async requireBranch(target: string | undefined, current: string | undefined): Promise<void> {
    if (current === undefined) throw new Refusal("Your checkout is not on a branch. Switch to one, then merge again.");
    for (const [ref, work] of Object.entries(UNFINISHED)) {
      if (await this.git(["rev-parse", "--quiet", "--verify", ref]).catch(ifNone))
        throw new Refusal(`Your checkout is in the middle of a ${work}. Finish or abort that first.`);
    }
    if (target === undefined || target === current) return;
    const elsewhere = await this.git(["for-each-ref", "--format=%(worktreepath)", `refs/heads/${target}`]);
    throw new Refusal(
      elsewhere
        ? `This ticket is for ${target}, which is checked out in ${elsewhere}. Merge it from there.`
        : `This ticket is for ${target}, and you are on ${current}. Switch to ${target}, or merge it into ${current} instead.`,
    );
  }

  /** Refuses if a file that would change has changes of the person's own. */
  async requireClean(files: ChangedFile[]): Promise<void> {
    const args = ["--no-optional-locks", "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"];
    const dirty = new Set(splitNul(await this.git(args)).map((line) => line.slice(3)));
    const shared = files.filter(({ path }) => dirty.has(path));
    if (shared.length === 0) return;
    throw new Refusal(
      `You have uncommitted changes in ${names(shared)}, which the ticket changes too. Commit or stash them, or apply the ticket to your working tree instead.`,
    );
  }

  /** Git would overwrite an ignored file without a word. */
  requireRoom(files: ChangedFile[]): void {
    const deleted = files.filter(({ change }) => change === "deleted").map(({ path }) => path);
    const makesWay = (path: string): boolean => deleted.some((gone) => `${gone}/`.startsWith(`${path}/`));
    const taken = files.filter(({ path, change }) => change === "added" && !makesWay(path) && this.has(path, deleted));
    if (taken.length > 0)
      throw new Refusal(
        `The ticket adds ${names(taken)}, and you have an ignored file there. Move yours, then try again.`,
      );
  }

  /** Changes the files from the tree `from`, which they are now, to `to`. The index stays as it is. */
  apply(from: string, to: string): Promise<void> {
    return this.withIndex(async (env) => {
      await this.git(["read-tree", from], { env });
      await this.git(["update-index", "-q", "--ignore-missing", "--refresh"], { env }).catch(ifNone);
      await this.git(["read-tree", "-m", "-u", from, to], { env });
    });
  }

  /** Commits `tree` on `head`, with `parent` as the second if it is a merge. If that fails, all is as it was. */
  async commit(change: {
    head: string;
    tree: string;
    parent?: string;
    files: ChangedFile[];
    message: string;
  }): Promise<string> {
    const { head, tree, parent, files, message } = change;
    const paths = { input: files.map(({ path }) => `:(literal)${path}\0`).join("") };
    const fromHead = ["--pathspec-from-file=-", "--pathspec-file-nul"];
    await this.git(["update-index", "-q", "--refresh"]).catch(ifNone);
    await this.git(["read-tree", "-m", "-u", head, tree]);
    try {
      // An index of its own keeps what the person has staged out of the commit.
      await this.withIndex(async (env) => {
        await this.git(["read-tree", head], { env });
        if (parent)
          await this.git(
            ["merge", "--no-ff", "--no-commit", "--no-autostash", "--no-verify-signatures", "--strategy=ours", parent],
            { env },
          );
        await this.git(["read-tree", tree], { env });
        if ((await this.git(["rev-parse", "HEAD"])) !== head) throw new Error("Your branch has just moved.");
        await this.git(["commit", "--file=-"], { env, input: message });
      });
    } catch (cause) {
      await this.git(["merge", "--quit"]);
      await this.git(["restore", "--source=HEAD", "--staged", "--worktree", ...fromHead], paths);
      throw new Refusal(`Nothing was merged, and your checkout is as it was. ${clip(messageOf(cause), 4000)}`, {
        cause,
      });
    }
    // A hook may have formatted the files that it committed.
    await this.git(["reset", "--quiet", ...fromHead], paths);
    return this.git(["rev-parse", "HEAD"]);
  }

  private has(path: string, deleted: string[]): boolean {
    try {
      return Boolean(lstatSync(join(this.root, path), { throwIfNoEntry: false }));
    } catch (error) {
      // A file stands where one of its folders is to be.
      return codeOf(error) === "ENOTDIR" && !deleted.some((gone) => path.startsWith(`${gone}/`));
    }
  }

  private async withIndex(work: (env: Record<string, string>) => Promise<void>): Promise<void> {
    const scratch = await mkdtemp(join(tmpdir(), "superagent-index-"));
    await work({ GIT_INDEX_FILE: join(scratch, "index") }).finally(() => rm(scratch, { recursive: true, force: true }));
  }

  private git(args: string[], options: GitOptions = {}): Promise<string> {
    return git(this.root, args, { ...options, asPerson: true });
  }
}

function names(files: ChangedFile[]): string {
  return clip(files.map(({ path }) => path).join(", "), 400);
}
