import { Refusal } from "../../domain/refusal";
import type { ChangedFile } from "../../domain/worktree";
import { git, gitBytes, GitError, pathspecs, splitNul } from "./git";

const CHANGES: Partial<Record<string, ChangedFile["change"]>> = { A: "added", D: "deleted" };
/** Git's exit code for options that it does not know. */
const USAGE = 129;

/** A repository's commits and trees. Nothing here reads or changes a checkout, so no attribute of one applies. */
export class Objects {
  constructor(private readonly commonDir: string) {}

  git(args: string[], input?: string, env: Record<string, string> = {}): Promise<string> {
    return git(this.commonDir, args, { env: { GIT_DIR: this.commonDir, ...env }, input });
  }

  bytes(args: string[]): Promise<Buffer> {
    return gitBytes(this.commonDir, args, { env: { GIT_DIR: this.commonDir } });
  }

  treeOf(commit: string): Promise<string> {
    return this.git(["rev-parse", `${commit}^{tree}`]);
  }

  /** With a time `at`, making it again gives the same commit. */
  commit(tree: string, parents: string[], message: string, at = Date.now()): Promise<string> {
    const date = `@${Math.floor(at / 1000)} +0000`;
    const args = ["commit-tree", "--no-gpg-sign", ...parents.flatMap((parent) => ["-p", parent]), `${tree}^{tree}`];
    return this.git(args, `${message.replaceAll("\0", "")}\n`, { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date });
  }

  /** Whether `descendant` has all of these in its history. */
  async contains(descendant: string, commits: string[]): Promise<boolean> {
    return (await this.git(["rev-list", "--count", ...commits, `^${descendant}`])) === "0";
  }

  async changes(from: string, to: string, glob?: string): Promise<ChangedFile[]> {
    if (from === to) return [];
    const paths = glob === undefined ? [] : pathspecs(glob);
    const output = await this.git(["diff-tree", "-r", "-z", "--name-status", from, to, "--", ...paths]);
    return [...output.matchAll(/([A-Z])\0([^\0]+)\0/g)].map(([, code = "", path = ""]) => ({
      path,
      change: CHANGES[code] ?? "modified",
    }));
  }

  /** Puts what changed from `base` to `ours` on `theirs`. In the tree, files that conflict have markers. */
  async merge(base: string, ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    if (base === theirs) return { tree: await this.treeOf(ours), conflicts: [] };
    // Two children of the base make it the merge base, which git before 2.40 cannot be told.
    const sides = await Promise.all([this.commit(ours, [base], "Ours"), this.commit(theirs, [base], "Theirs")]);
    const output = await this.bytes([
      "merge-tree",
      "--write-tree",
      "--name-only",
      "--no-messages",
      "-z",
      ...sides,
    ]).catch((error: unknown) => {
      const old = error instanceof GitError && error.exitCode === USAGE;
      throw old ? new Refusal("Merging needs git 2.38 or later. Update git, then try again.") : error;
    });
    const [tree = "", ...conflicts] = splitNul(output.toString());
    return { tree, conflicts };
  }
}
