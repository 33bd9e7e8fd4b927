import { existsSync } from "node:fs";
import { lstat, rename, rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import * as z from "zod";
import { CheckoutAttempt } from "../../domain/merging/landing";
import type { ChangedFile } from "../../domain/tickets/worktree";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import type { CheckoutState, CommitStore, PersonCheckout } from "../../ports/checkout";
import { readTextIfExists } from "../disk/read-files";
import { type Checkout, inspectCheckout } from "./checkout";
import { joinNul, SPARSE_CHECKOUT_OFF, splitNul } from "./formats";
import { HeldSettings } from "./held-settings";
import { findChangedHookFiles } from "./hook-files";
import { KeptCommits } from "./kept-commits";
import { GitObjects } from "./objects";
import { PersonGit, rethrowGitErrorAs } from "./person-git";
import { ignoreExitCodeOne } from "./run-git";
import { createGitTreeStore } from "./trees";

const LOCK_POLL_MS = 200;
/** The editor runs git in the background, which holds the index's lock for a moment. */
const INDEX_RETRY_DELAYS_MS = [50, 200, 1000];
const OPERATION_BY_HEAD_REF = { MERGE_HEAD: "merge", CHERRY_PICK_HEAD: "cherry-pick", REVERT_HEAD: "revert" };

/** The attempt file as the first release wrote it. `parent` is the commit of a merge that had begun. */
const LegacyCheckoutAttempt = z.object({ head: z.hex(), tree: z.hex(), parent: z.hex().optional() });

/** The only code that changes a person's checkout. The `PersonCheckout` port describes each method. */
export class GitPersonCheckout implements PersonCheckout {
  readonly root: string;
  readonly name: string;
  readonly commits: CommitStore;
  private readonly objects: GitObjects;
  private readonly git: PersonGit;
  private readonly held: HeldSettings;
  private readonly attemptFile: string;

  readonly findChangedSettings: HeldSettings["findChanged"] = (...args) => this.held.findChanged(...args);
  readonly holdSettings: HeldSettings["hold"] = (settings) => this.held.hold(settings);
  readonly allowSettings: HeldSettings["allow"] = (settings) => this.held.allow(settings);
  readonly releaseHeldSettings: HeldSettings["dropUnusedHolds"] = (settings) => this.held.dropUnusedHolds(settings);
  readonly makeCommit: PersonGit["makeCommit"] = (...args) => this.git.makeCommit(...args);
  readonly runPreCommitHook: PersonGit["runPreCommitHook"] = (...args) => this.git.runPreCommitHook(...args);
  readonly commitTree: PersonGit["commitTree"] = (...args) => this.git.commitTree(...args);

  constructor(
    private readonly checkout: Checkout & Required<Pick<Checkout, "git">>,
    private readonly tryLock: (path: string) => Promise<{ close(): Promise<void> } | undefined>,
  ) {
    this.root = checkout.root;
    this.name = `${hostname()}:${checkout.root}`;
    this.objects = GitObjects.forCheckout(checkout);
    this.commits = {
      ...createGitTreeStore(this.objects),
      createCommit: (tree, parents, message) => this.objects.createCommit(tree, parents, message),
      contains: (descendant, commits) => this.objects.containsCommits(descendant, commits),
      resolve: (name) => this.objects.resolveCommit(name),
    };
    this.git = new PersonGit(checkout.root, checkout.git.index);
    this.held = new HeldSettings(checkout);
    this.attemptFile = join(checkout.git.gitDir, "superagent-landing");
  }

  async lock(onWait: () => void, signal: AbortSignal): Promise<() => Promise<void>> {
    for (let tries = 1; ; tries++) {
      const lock = await this.tryLock(`${this.attemptFile}-turn`);
      if (lock) return () => lock.close();
      if (tries === 1) onWait();
      await setTimeout(LOCK_POLL_MS);
      signal.throwIfAborted();
    }
  }

  async readAttempt(): Promise<CheckoutAttempt | undefined> {
    const text = await readTextIfExists(this.attemptFile);
    if (!text) return undefined;
    const attempt = z.union([CheckoutAttempt, LegacyCheckoutAttempt]).parse(JSON.parse(text));
    return "ticket" in attempt ? attempt : this.upgradeAttempt(attempt);
  }

  async saveAttempt(attempt: CheckoutAttempt | undefined): Promise<void> {
    if (!attempt) return rm(this.attemptFile, { force: true });
    await writeFile(`${this.attemptFile}.new`, JSON.stringify(attempt), { flush: true });
    await rename(`${this.attemptFile}.new`, this.attemptFile);
  }

  async getCurrentBranch(): Promise<string | undefined> {
    return (await this.git.run(["branch", "--show-current"])) || undefined;
  }

  async readState(): Promise<CheckoutState> {
    const inspection = inspectCheckout(this.checkout);
    const { base, dirty } = await inspection.catch(rethrowGitErrorAs("Your checkout could not be read"));
    if (base.kind === "empty") throw new UserError("Your branch has no commit yet. Make one, then try again.");
    return { branch: base.branch, head: base.head, commit: base.commit, dirty: new Set(dirty) };
  }

  snapshotFiles(tracked: string): Promise<string> {
    const tree = this.git.withIndexCopy(tracked, async (env) => {
      // Git fails on a nested repository that has no commit, but still adds all other files.
      await this.git.run(["add", "--all", "--ignore-errors"], { env }).catch(ignoreExitCodeOne);
      return this.git.run(["write-tree"], { env });
    });
    return tree.catch(rethrowGitErrorAs("Your files could not be read"));
  }

  snapshotIndex(): Promise<string> {
    const tree = this.git.withIndexCopy(undefined, (env) => this.git.run(["write-tree"], { env }));
    return tree.catch(rethrowGitErrorAs("Your index has conflicts"));
  }

  async listStagedPaths(commit: string): Promise<string[]> {
    return splitNul(await this.git.run(["diff-index", "--cached", "--name-only", "-z", commit, "--"]));
  }

  async findHiddenFromStatus(paths: string[]): Promise<string[]> {
    // Git tags a skip-worktree file with "S", and an assume-unchanged file with a lower-case letter.
    const tagged = splitNul(await this.git.run(["ls-files", "-v", "-z"])).filter((entry) => /^[Sa-z] /.test(entry));
    const hidden = new Set(tagged.map((entry) => entry.slice(2)));
    return paths.filter((path) => hidden.has(path));
  }

  async findUnfinishedOperation(): Promise<string | undefined> {
    const { gitDir } = this.checkout.git;
    if (["rebase-merge", "rebase-apply"].some((name) => existsSync(join(gitDir, name)))) return "rebase";
    const input = `${Object.keys(OPERATION_BY_HEAD_REF).join("\n")}\n`;
    const lines = (await this.git.run(["cat-file", "--batch-check"], { input })).split("\n");
    return Object.values(OPERATION_BY_HEAD_REF).find((_operation, index) => !lines[index]?.endsWith(" missing"));
  }

  async findWorktreeOfBranch(branch: string): Promise<string | undefined> {
    return (await this.git.run(["for-each-ref", "--format=%(worktreepath)", `refs/heads/${branch}`])) || undefined;
  }

  async isCommitShared(commit: string, branch: string): Promise<boolean> {
    const [containingRefs, remoteConfig] = await Promise.all([
      this.git.run(["for-each-ref", "--format=%(refname)", "--contains", commit]),
      this.git.run(["config", "--get-regexp", "^remote\\..*\\.(url|fetch)$"]).catch(ignoreExitCodeOne),
    ]);
    const ownRef = `refs/heads/${branch}`;
    if (containingRefs.split("\n").some((ref) => ref !== ownRef && !ref.startsWith("refs/superagent/"))) return true;
    // If this clone does not fetch a remote's branch, it cannot see a push to that branch, so a push is assumed.
    const lines = remoteConfig?.split("\n").map((line) => line.replace(" +", " ")) ?? [];
    const remotes = lines.flatMap((line) => /^remote\.(.+)\.url /.exec(line)?.[1] ?? []);
    const fetches = (remote: string, refs: string): boolean =>
      lines.some((line) => line.startsWith(`remote.${remote}.fetch ${refs}:`));
    return remotes.some((remote) => !fetches(remote, "refs/heads/*") && !fetches(remote, ownRef));
  }

  async findIgnoredInTheWay(files: ChangedFile[]): Promise<string[]> {
    const deleted = new Set(files.flatMap(({ path, change }) => (change === "deleted" ? path : [])));
    const occupied: string[] = [];
    for (const { path, change } of files)
      if (change === "added" && (await this.isOccupied(path, deleted))) occupied.push(path);
    return occupied;
  }

  async findFilteredFiles(files: ChangedFile[]): Promise<string[]> {
    const paths = files.flatMap(({ path, change }) => (change === "deleted" ? [] : path));
    if (paths.length === 0) return [];
    // Git prints three fields for each file: the path, the attribute's name, and its value.
    const fields = splitNul(await this.git.run(["check-attr", "-z", "--stdin", "filter"], { input: joinNul(paths) }));
    return paths.filter((_path, index) => !["unspecified", "unset", "lfs"].includes(fields[index * 3 + 2] ?? ""));
  }

  findChangedHooks(from: string, to: string, files: ChangedFile[]): Promise<string[]> {
    return findChangedHookFiles({ root: this.root, ...this.checkout.git }, this.commits, { from, to, files });
  }

  async keepCommit(tickets: string[], commit: string): Promise<void> {
    const keptCommits = new KeptCommits(this.objects);
    for (const ticket of tickets)
      await keptCommits.add(ticket, "checkout", commit).catch(rethrowGitErrorAs("Git could not save a ref"));
  }

  writeFiles(from: string, to: string, options?: { onStart?: () => void; everywhere?: boolean }): Promise<void> {
    const config = options?.everywhere ? [SPARSE_CHECKOUT_OFF] : [];
    const args = ["-m", "-u", "--no-recurse-submodules", from, to];
    const written = this.git.withIndexCopy(from, async (env) => {
      const dryRun = this.git.run(["read-tree", "--dry-run", ...args], { env, config });
      await dryRun.catch(rethrowGitErrorAs("A file has just changed, or has changes that are hidden from git status"));
      options?.onStart?.();
      await this.git.run(["read-tree", ...args], { env, config });
    });
    return written.catch(rethrowGitErrorAs("A file could not be written"));
  }

  async stage(commit: string, paths: string[]): Promise<void> {
    if (paths.length === 0) return;
    const args = ["reset", "--quiet", commit, "--pathspec-from-file=-", "--pathspec-file-nul"];
    const input = joinNul(paths.map((path) => `:(literal)${path}`));
    let reset = this.git.run(args, { input });
    for (const delayMs of INDEX_RETRY_DELAYS_MS)
      reset = reset.catch(() => setTimeout(delayMs).then(() => this.git.run(args, { input })));
    await reset.catch(rethrowGitErrorAs("Your index could not be updated"));
  }

  async moveBranch(branch: string, from: string, to: string, reason: string): Promise<void> {
    const input = `start\nupdate refs/heads/${branch} ${to} ${from}\ncommit\n`;
    const update = this.git.run(["update-ref", "-m", reason, "--stdin"], { input });
    await update.catch(rethrowGitErrorAs(`The branch ${branch} could not be moved`));
  }

  async runPostCommitHook(): Promise<void> {
    // `git commit` also ignores a failure of this hook.
    await this.git.runHook("post-commit", []).catch(() => undefined);
  }

  private async upgradeAttempt({
    head,
    tree,
    parent,
  }: z.infer<typeof LegacyCheckoutAttempt>): Promise<CheckoutAttempt> {
    const findMergeHead = ["rev-parse", "--quiet", "--verify", "MERGE_HEAD"];
    if (parent && parent === (await this.git.run(findMergeHead).catch(ignoreExitCodeOne)))
      await this.git.run(["merge", "--quit"]);
    const to = await this.objects.createCommit(tree, [head], "An interrupted landing").catch(() => head);
    return { ticket: "", purpose: { kind: "undo", id: 0 }, head, snapshot: head, from: head, to, movesBranch: true };
  }

  /** Whether a file that is not in `deleted` blocks `path`: at it, under it, or where a parent folder must go. */
  private async isOccupied(path: string, deleted: Set<string>): Promise<boolean> {
    const segments = path.split("/");
    for (let length = 1; length <= segments.length; length++) {
      const prefix = segments.slice(0, length).join("/");
      const stats = await lstat(join(this.root, prefix)).catch(ignoreMissingFile);
      if (!stats || (!stats.isDirectory() && deleted.has(prefix))) return false;
      if (stats.isDirectory()) continue;
      // On a file system that ignores case, a file that is renamed only in case already stands at its new path.
      const oldName = [...deleted].find((name) => name.toLowerCase() === prefix.toLowerCase());
      return !oldName || (await lstat(join(this.root, oldName)).catch(ignoreMissingFile))?.ino !== stats.ino;
    }
    const untracked = await this.git.run(["ls-files", "-z", "--others", "--", `:(literal)${path}`]);
    return splitNul(untracked).some((file) => !deleted.has(file));
  }
}
