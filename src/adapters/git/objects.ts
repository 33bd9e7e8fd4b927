import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ChangedFile, CommitRange } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import type { Checkout } from "./checkout";
import { globToPathspecs, splitNul } from "./formats";
import { cacheByObjectIds } from "./object-cache";
import { GitError, type GitOptions, ignoreExitCodeOne, runGit } from "./run-git";

const CHANGE_BY_STATUS: Partial<Record<string, ChangedFile["change"]>> = { A: "added", D: "deleted" };
const UNKNOWN_OPTION_EXIT_CODE = 129;
const MAX_PACK_BYTES = 50_000_000;

/** A repository's commits, trees and refs. No method touches a checkout, so no checkout's attributes apply. */
export class GitObjects {
  constructor(readonly commonDir: string) {}

  static forCheckout(checkout: Checkout): GitObjects {
    if (!checkout.git) throw new UserError(`${checkout.root} is not a git repository.`);
    return new GitObjects(checkout.git.commonDir);
  }

  /** A reftable repository keeps its refs in tables, and not in one file for each ref. */
  get usesReftable(): boolean {
    return existsSync(join(this.commonDir, "reftable", "tables.list"));
  }

  runGit(args: string[], options: GitOptions = {}): Promise<string> {
    return runGit(this.commonDir, args, { ...options, env: { GIT_DIR: this.commonDir, ...options.env } });
  }

  /** For a command whose output depends only on the objects that `revisions` name. */
  runGitCached(revisions: string[], args: string[]): Promise<string> {
    return cacheByObjectIds(revisions, [this.commonDir, ...args], () => this.runGit(args));
  }

  /** For output that is not text, or that matters even if git exits with code 1. */
  async runGitForBytes(args: string[], input?: string): Promise<Buffer> {
    const chunks: Buffer[] = [];
    await this.runGit(args, { input, onOutput: (bytes) => chunks.push(bytes) }).catch((error: unknown) => {
      if (chunks.length === 0) throw error;
      ignoreExitCodeOne(error);
    });
    return Buffer.concat(chunks);
  }

  /** Returns config that turns off filters, which could run a Worker's file. Git LFS runs none, so it stays on. */
  async readFilterOverrides(): Promise<string[]> {
    const keys = splitNul(await this.runGit(["config", "--list", "--name-only", "-z"]));
    const filters = new Set(keys.flatMap((key) => /^filter\.(.+)\.\w+$/.exec(key)?.[1] ?? []));
    filters.delete("lfs");
    const overrides = ["clean=", "smudge=", "process=", "required=false"];
    return [...filters].flatMap((filter) => overrides.map((override) => `filter.${filter}.${override}`));
  }

  resolveCommit(name: string): Promise<string | undefined> {
    return this.runGit(["rev-parse", "--verify", "--quiet", `${name}^{commit}`]).catch(ignoreExitCodeOne);
  }

  resolveTree(commit: string): Promise<string> {
    return this.runGitCached([commit], ["rev-parse", `${commit}^{tree}`]);
  }

  async hasObject(id: string): Promise<boolean> {
    return (await this.runGit(["cat-file", "-e", id]).catch(ignoreExitCodeOne)) !== undefined;
  }

  /** Lists all of a tree's files, each as `mode type id`, a tab, and the path. */
  async listTreeEntries(tree: string): Promise<string[]> {
    return splitNul(await this.runGitCached([tree], ["ls-tree", "-r", "-z", tree]));
  }

  /** Whether a tag, or a branch other than a ticket's, contains the commit. */
  async isOnPersonsBranchOrTag(commit: string): Promise<boolean> {
    const refs = ["--exclude=superagent/*", "--branches", "--exclude=*/superagent/*", "--remotes", "--tags"];
    return (await this.runGit(["rev-list", "--count", commit, "--not", ...refs])) === "0";
  }

  async containsCommits(descendant: string, commits: string[]): Promise<boolean> {
    return (await this.runGit(["rev-list", "--count", ...commits, `^${descendant}`])) === "0";
  }

  async isShallow(): Promise<boolean> {
    return (await this.runGit(["rev-parse", "--is-shallow-repository"])) === "true";
  }

  /** Lists enough commits for another clone to leave the common history out of a pack. */
  async listRecentCommits(): Promise<string[]> {
    return (await this.runGit(["rev-list", "--max-count=500", "HEAD", "--remotes"])).split("\n");
  }

  /** Packs the commits in `want` for a clone that has those in `have`. Commits that this clone lacks are ignored. */
  async createPack(want: string[], have: string[]): Promise<Buffer> {
    const input = [...want, ...have.map((commit) => `^${commit}`), ""].join("\n");
    const objects = await this.runGit(["rev-list", "--objects", "--ignore-missing", "--stdin"], { input });
    if (!objects) return Buffer.alloc(0);
    const pack = await this.runGitForBytes(["pack-objects", "--stdout", "--quiet"], `${objects}\n`);
    if (pack.length <= MAX_PACK_BYTES) return pack;
    throw new UserError(
      `The two clones differ by more than ${MAX_PACK_BYTES / 1e6} MB. Push and fetch to bring them closer, or use a pull request.`,
    );
  }

  async unpack(pack: Buffer): Promise<void> {
    if (pack.length > 0) await this.runGit(["unpack-objects", "-q", "--strict"], { input: pack });
  }

  /** The same arguments with the same `timeMs` give the same commit id. */
  createCommit(tree: string, parents: string[], message: string, timeMs = Date.now()): Promise<string> {
    const date = `@${Math.floor(timeMs / 1000)} +0000`;
    const args = ["commit-tree", "--no-gpg-sign", ...parents.flatMap((parent) => ["-p", parent]), `${tree}^{tree}`];
    const env = { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
    return this.runGit(args, { input: `${message.replaceAll("\0", "")}\n`, env });
  }

  async listChanges(from: string, to: string, glob?: string): Promise<ChangedFile[]> {
    if (from === to) return [];
    const pathspecs = glob === undefined ? [] : globToPathspecs(glob);
    const args = ["diff-tree", "-r", "-z", "--name-status", from, to, "--", ...pathspecs];
    const output = await this.runGitCached([from, to], args);
    const entries = [...output.matchAll(/([A-Z])\0([^\0]+)\0/g)];
    return entries.map(([, status = "", path = ""]) => ({ path, change: CHANGE_BY_STATUS[status] ?? "modified" }));
  }

  async findConflicts(one: CommitRange, other: CommitRange): Promise<string[]> {
    if (one.base.kind === "empty" || other.base.kind === "empty") return [];
    // Put both ranges on one base first, so that the difference between their bases counts as neither's work.
    const rebased = await this.merge(other.base.commit, other.commit, one.base.commit);
    const { conflicts } = await this.merge(one.base.commit, one.commit, rebased.tree);
    // Git moves a file out of a folder's way by adding a commit's id to its name.
    return [...new Set(conflicts.map((path) => path.replace(/~[0-9a-f]{40,64}$/, "")))];
  }

  /** Returns the tree of a ticket's changes on another base. Where the two conflict, the tree has markers. */
  async putOnBase({ base, commit }: Pick<CommitRange, "base" | "commit">, onto: string): Promise<string> {
    return (await this.merge(base.kind === "commit" ? base.commit : onto, commit, onto)).tree;
  }

  /** Applies the change from `base` to `ours` onto `theirs`. Files that conflict have markers in the returned tree. */
  async merge(base: string, ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    if (base === theirs) return { tree: await this.resolveTree(ours), conflicts: [] };
    // Git before 2.40 cannot be given a merge base, so both sides are committed as children of that base.
    const sides = [this.createCommit(ours, [base], "Ours"), this.createCommit(theirs, [base], "Theirs")];
    const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ...(await Promise.all(sides))];
    const output = await this.runGitForBytes(args).catch((error: unknown) => {
      const isGitTooOld = error instanceof GitError && error.exitCode === UNKNOWN_OPTION_EXIT_CODE;
      throw isGitTooOld ? new UserError("Merging needs git 2.38 or later. Update git, then try again.") : error;
    });
    const [tree = "", ...conflicts] = splitNul(output.toString());
    return { tree, conflicts };
  }
}
