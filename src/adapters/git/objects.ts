import type { ChangedFile, CommitRange } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import type { Checkout } from "./checkout";
import { GitError, globToPathspecs, ignoreExitCodeOne, runGit, runGitForBytes, splitNul } from "./run-git";

const CHANGE_BY_STATUS: Partial<Record<string, ChangedFile["change"]>> = { A: "added", D: "deleted" };
/** Git's exit code for options that it does not know. */
const USAGE_EXIT_CODE = 129;
const MAX_PACK_BYTES = 50_000_000;

/** A repository's commits and trees. Nothing here reads or changes a checkout, so no attribute of one applies. */
export class GitObjects {
  constructor(readonly commonDir: string) {}

  static forCheckout(checkout: Checkout): GitObjects {
    if (!checkout.git) throw new UserError(`${checkout.root} is not a git repository.`);
    return new GitObjects(checkout.git.commonDir);
  }

  runGit(args: string[], input?: string | Buffer, env: Record<string, string> = {}): Promise<string> {
    return runGit(this.commonDir, args, { env: { GIT_DIR: this.commonDir, ...env }, input });
  }

  runGitForBytes(args: string[], input?: string): Promise<Buffer> {
    return runGitForBytes(this.commonDir, args, { env: { GIT_DIR: this.commonDir }, input });
  }

  /** Undefined if that names no commit here. */
  resolveCommit(name: string): Promise<string | undefined> {
    return this.runGit(["rev-parse", "--verify", "--quiet", `${name}^{commit}`]).catch(ignoreExitCodeOne);
  }

  async isCommit(id: string): Promise<boolean> {
    return (await this.runGit(["cat-file", "-t", id])) === "commit";
  }

  /** Whether a branch or a tag has the commit, other than the branch of a ticket. */
  async isOnPersonsBranchOrTag(commit: string): Promise<boolean> {
    const refs = ["--exclude=superagent/*", "--branches", "--exclude=*/superagent/*", "--remotes", "--tags"];
    return (await this.runGit(["rev-list", "--count", commit, "--not", ...refs])) === "0";
  }

  async isShallow(): Promise<boolean> {
    return (await this.runGit(["rev-parse", "--is-shallow-repository"])) === "true";
  }

  /** Enough of what this clone has for another to leave their common history out of a pack. */
  async listRecentCommits(): Promise<string[]> {
    return (await this.runGit(["rev-list", "--max-count=500", "HEAD", "--remotes"])).split("\n");
  }

  /** Commits in `have` that this clone does not know are passed over. */
  async createPack(want: string[], have: string[]): Promise<Buffer> {
    const revisions = [...want, ...have.map((commit) => `^${commit}`), ""].join("\n");
    const objects = await this.runGit(["rev-list", "--objects", "--ignore-missing", "--stdin"], revisions);
    if (!objects) return Buffer.alloc(0);
    const pack = await this.runGitForBytes(["pack-objects", "--stdout", "--quiet"], `${objects}\n`);
    if (pack.length <= MAX_PACK_BYTES) return pack;
    throw new UserError(
      `The two clones differ by more than ${MAX_PACK_BYTES / 1e6} MB. Push and fetch to bring them closer, or use a pull request.`,
    );
  }

  /** This adds objects, and moves no ref. */
  async unpack(pack: Buffer): Promise<void> {
    if (pack.length > 0) await this.runGit(["unpack-objects", "-q", "--strict"], pack);
  }

  resolveTree(commit: string): Promise<string> {
    return this.runGit(["rev-parse", `${commit}^{tree}`]);
  }

  /** With a time `at`, making it again gives the same commit. */
  createCommit(tree: string, parents: string[], message: string, at = Date.now()): Promise<string> {
    const date = `@${Math.floor(at / 1000)} +0000`;
    const args = ["commit-tree", "--no-gpg-sign", ...parents.flatMap((parent) => ["-p", parent]), `${tree}^{tree}`];
    return this.runGit(args, `${message.replaceAll("\0", "")}\n`, { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date });
  }

  /** Whether `descendant` has all of these in its history. */
  async containsCommits(descendant: string, commits: string[]): Promise<boolean> {
    return (await this.runGit(["rev-list", "--count", ...commits, `^${descendant}`])) === "0";
  }

  async listChanges(from: string, to: string, glob?: string): Promise<ChangedFile[]> {
    if (from === to) return [];
    const paths = glob === undefined ? [] : globToPathspecs(glob);
    const output = await this.runGit(["diff-tree", "-r", "-z", "--name-status", from, to, "--", ...paths]);
    return [...output.matchAll(/([A-Z])\0([^\0]+)\0/g)].map(([, code = "", path = ""]) => ({
      path,
      change: CHANGE_BY_STATUS[code] ?? "modified",
    }));
  }

  async findConflicts(one: CommitRange, other: CommitRange): Promise<string[]> {
    if (one.base.kind === "empty" || other.base.kind === "empty") return [];
    // Both go on one base first, so that what lies between their bases is not taken for the work of either.
    const moved = await this.merge(other.base.commit, other.commit, one.base.commit);
    return (await this.merge(one.base.commit, one.commit, moved.tree)).conflicts;
  }

  /** Puts what changed from `base` to `ours` on `theirs`. In the tree, files that conflict have markers. */
  async merge(base: string, ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    if (base === theirs) return { tree: await this.resolveTree(ours), conflicts: [] };
    // Two children of the base make it the merge base, which git before 2.40 cannot be told.
    const sides = await Promise.all([
      this.createCommit(ours, [base], "Ours"),
      this.createCommit(theirs, [base], "Theirs"),
    ]);
    const output = await this.runGitForBytes([
      "merge-tree",
      "--write-tree",
      "--name-only",
      "--no-messages",
      "-z",
      ...sides,
    ]).catch((error: unknown) => {
      const old = error instanceof GitError && error.exitCode === USAGE_EXIT_CODE;
      throw old ? new UserError("Merging needs git 2.38 or later. Update git, then try again.") : error;
    });
    const [tree = "", ...conflicts] = splitNul(output.toString());
    return { tree, conflicts };
  }
}
