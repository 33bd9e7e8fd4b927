import { lstat, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { ifMissing, messageOf, Refusal } from "../../domain/refusal";
import { clip } from "../../domain/text";
import type { ChangedFile } from "../../domain/worktree";
import { git, type GitOptions, ifNone, splitNul } from "./git";

const UNFINISHED = { MERGE_HEAD: "merge", CHERRY_PICK_HEAD: "cherry-pick", REVERT_HEAD: "revert" };

/** Noted before the checkout changes, so that a landing that is killed can be taken back. */
const Attempt = z.object({ head: z.hex(), tree: z.hex(), parent: z.hex().optional() });
type Attempt = z.infer<typeof Attempt>;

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
      if (await this.resolve(ref))
        throw new Refusal(`Your checkout is in the middle of a ${work}. Finish or abort that first.`);
    }
    if (target === undefined || target === current) return;
    const elsewhere = await this.git(["for-each-ref", "--format=%(worktreepath)", `refs/heads/${target}`]);
    throw new Refusal(
      elsewhere
        ? `This ticket is for ${target}, which is checked out in ${elsewhere}. Merge it from there.`
        : `This ticket is for ${target}, and you are on ${current}. Switch to ${target}, or merge it into ${current} instead (--here).`,
    );
  }

  /** Refuses if a file that would change has changes of the person's own. */
  async requireClean(files: ChangedFile[]): Promise<void> {
    const dirty = await this.dirty();
    const shared = files.filter(({ path }) => dirty.has(path));
    if (shared.length === 0) return;
    throw new Refusal(
      `You have uncommitted changes in ${names(shared)}, which the ticket changes too. Commit or stash them, or apply the ticket to your working tree instead.`,
    );
  }

  /** The runtime's commits skip filters, so a file that one should encrypt or strip would be committed as it is. */
  async requireNoFilter(files: ChangedFile[]): Promise<void> {
    const written = files.filter(({ change }) => change !== "deleted");
    const input = written.map(({ path }) => `${path}\0`).join("");
    const fields = input ? splitNul(await this.git(["check-attr", "-z", "--stdin", "filter"], { input })) : [];
    const filtered = written.filter(
      (_file, index) => !["unspecified", "unset", "lfs"].includes(fields[index * 3 + 2] ?? ""),
    );
    if (filtered.length > 0)
      throw new Refusal(
        `${names(filtered)} must go through a git filter. Apply the ticket to your working tree, and commit it yourself.`,
      );
  }

  /** Git would overwrite or delete an ignored file without a word. */
  async requireRoom(files: ChangedFile[]): Promise<void> {
    const deleted = new Set(files.flatMap(({ path, change }) => (change === "deleted" ? path : [])));
    const taken: ChangedFile[] = [];
    for (const file of files) if (file.change === "added" && (await this.isTaken(file.path, deleted))) taken.push(file);
    if (taken.length > 0)
      throw new Refusal(
        `The ticket adds ${names(taken)}, and you have an ignored file there. Move yours, then try again.`,
      );
  }

  /** Changes the files from the tree `from`, which they are now, to `to`. The index stays as it is. */
  apply(from: string, to: string): Promise<void> {
    return this.withIndex(async (env) => {
      await this.git(["read-tree", from], { env });
      await this.refresh(env);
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
    const theirs = await this.dirty();
    const mark = await this.markPath();
    await this.refresh();
    await writeFile(mark, JSON.stringify({ head, tree, parent } satisfies Attempt));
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
      await this.requireOnly(head, tree, theirs);
    } catch (cause) {
      // A hook, or the person while a slow one ran, may have written to the files that are about to be put back.
      const unstaged = splitNul(await this.git(["diff", "--name-only", "-z"]));
      const written = files.map(({ path }) => path).filter((path) => unstaged.includes(path));
      const kept = written.length > 0 && (await this.git(["stash", "create"]));
      if (kept) await this.onPaths(["restore"], written);
      await this.recover();
      throw new Refusal(
        `Nothing was merged, and your checkout is as it was. ${clip(messageOf(cause), 4000)}${kept ? `\nWhat was written to the ticket's files meanwhile is in the commit ${kept}.` : ""}`,
        {
          cause,
        },
      );
    }
    // A hook may have formatted these files, or added others.
    await this.onPaths(
      ["reset", "--quiet"],
      splitNul(await this.git(["diff-tree", "-r", "-z", "--name-only", head, "HEAD"])),
    );
    await rm(mark);
    return this.git(["rev-parse", "HEAD"]);
  }

  /** Takes back a commit that was begun and not made. Git leaves alone any file that the person has changed since. */
  async recover(): Promise<void> {
    const mark = await this.markPath();
    const text = await readFile(mark, "utf8").catch(ifMissing);
    if (!text) return;
    const { head, tree, parent } = Attempt.parse(JSON.parse(text));
    if (parent && parent === (await this.resolve("MERGE_HEAD"))) await this.git(["merge", "--quit"]);
    await rm(mark);
    if ((await this.resolve("HEAD")) !== head) return;
    await this.refresh();
    await this.git(["read-tree", "-m", "-u", tree, head]);
  }

  private markPath(): Promise<string> {
    return this.git(["rev-parse", "--path-format=absolute", "--git-path", "superagent-landing"]);
  }

  private resolve(ref: string): Promise<string | undefined> {
    return this.git(["rev-parse", "--quiet", "--verify", ref]).catch(ifNone);
  }

  private async refresh(env?: Record<string, string>): Promise<void> {
    await this.git(["update-index", "-q", "--ignore-missing", "--refresh"], { env }).catch(ifNone);
  }

  private async onPaths(args: string[], paths: string[]): Promise<void> {
    const input = paths.map((path) => `:(literal)${path}\0`).join("");
    if (input) await this.git([...args, "--pathspec-from-file=-", "--pathspec-file-nul"], { input });
  }

  /** Whether a file that is not `deleted` stands at the path, inside it, or where one of its folders is to be. */
  private async isTaken(path: string, deleted: Set<string>): Promise<boolean> {
    const parts = path.split("/");
    for (let length = 1; length <= parts.length; length++) {
      const part = parts.slice(0, length).join("/");
      const stats = await lstat(join(this.root, part)).catch(ifMissing);
      if (!stats) return false;
      if (!stats.isDirectory()) return !deleted.has(part);
    }
    return splitNul(await this.git(["ls-files", "-z", "--others", "--", `:(literal)${path}`])).some(
      (file) => !deleted.has(file),
    );
  }

  private async dirty(): Promise<Set<string>> {
    const args = ["--no-optional-locks", "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"];
    return new Set(splitNul(await this.git(args)).map((line) => line.slice(3)));
  }

  /** Takes a commit back if a hook has added the person's own changes to it. */
  private async requireOnly(head: string, tree: string, theirs: Set<string>): Promise<void> {
    const extra = splitNul(await this.git(["diff-tree", "-r", "-z", "--name-only", tree, "HEAD"])).filter((path) =>
      theirs.has(path),
    );
    if (extra.length === 0) return;
    await this.git(["update-ref", "-m", "superagent: undo", "HEAD", head]);
    throw new Error(`A hook added your own changes in ${clip(extra.join(", "), 400)}. Commit or stash them first.`);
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
