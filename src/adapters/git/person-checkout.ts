import { existsSync } from "node:fs";
import { lstat, readFile, rename, rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import * as z from "zod";
import { type ChangedSetting, CheckoutAttempt } from "../../domain/merging/landing";
import type { ChangedFile } from "../../domain/tickets/worktree";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import type { CheckoutState, CommitStore, PersonCheckout } from "../../ports/checkout";
import { type Checkout, inspectCheckout } from "./checkout";
import { HeldSettings } from "./held-settings";
import { findChangedHookFiles } from "./hook-files";
import { KeptCommits } from "./kept-commits";
import { GitObjects } from "./objects";
import { PersonGit, rethrowGitErrorAs } from "./person-git";
import { ignoreExitCodeOne, SPARSE_CHECKOUT_OFF, splitNul } from "./run-git";
import { createGitTreeStore } from "./trees";

const LOCK_POLL_MS = 200;
/** The editor runs git in the background, which holds the index's lock for a moment. */
const INDEX_RETRY_DELAYS_MS = [50, 200, 1000];
const OPERATION_BY_HEAD_REF = { MERGE_HEAD: "merge", CHERRY_PICK_HEAD: "cherry-pick", REVERT_HEAD: "revert" };

/** The first release noted this much. `parent` is the commit of a merge that it had begun. */
const LegacyCheckoutAttempt = z.object({ head: z.hex(), tree: z.hex(), parent: z.hex().optional() });

type TryLock = (path: string) => Promise<{ close(): Promise<void> } | undefined>;

/** The only code that changes a person's checkout. */
export class GitPersonCheckout implements PersonCheckout {
  readonly root: string;
  readonly name: string;
  readonly commits: CommitStore;
  private readonly objects: GitObjects;
  private readonly git: PersonGit;
  private readonly settings: HeldSettings;
  private readonly attemptPath: string;

  constructor(
    private readonly checkout: Checkout & Required<Pick<Checkout, "git">>,
    private readonly tryLock: TryLock,
  ) {
    const objects = (this.objects = GitObjects.forCheckout(checkout));
    this.root = checkout.root;
    this.name = `${hostname()}:${checkout.root}`;
    this.commits = {
      ...createGitTreeStore(objects),
      createCommit: (tree, parents, message) => objects.createCommit(tree, parents, message),
      contains: (descendant, commits) => objects.containsCommits(descendant, commits),
      resolve: (name) => objects.resolveCommit(name),
    };
    this.git = new PersonGit(checkout.root, checkout.git.index);
    this.settings = new HeldSettings(checkout.root, objects);
    this.attemptPath = join(checkout.git.gitDir, "superagent-landing");
  }

  async lock(onWait: () => void, signal: AbortSignal): Promise<() => Promise<void>> {
    for (let first = true; ; first = false) {
      const lock = await this.tryLock(`${this.attemptPath}-turn`);
      if (lock) return () => lock.close();
      if (first) onWait();
      await setTimeout(LOCK_POLL_MS);
      signal.throwIfAborted();
    }
  }

  async readAttempt(): Promise<CheckoutAttempt | undefined> {
    const text = await readFile(this.attemptPath, "utf8").catch(ignoreMissingFile);
    if (!text) return undefined;
    const noted = z.union([CheckoutAttempt, LegacyCheckoutAttempt]).parse(JSON.parse(text));
    if ("ticket" in noted) return noted;
    const { head, tree, parent } = noted;
    if (parent && parent === (await this.resolve("MERGE_HEAD"))) await this.git.run(["merge", "--quit"]);
    const to = await this.objects.createCommit(tree, [head], "An interrupted landing").catch(() => head);
    return { ticket: "", purpose: { kind: "undo", id: 0 }, head, snapshot: head, from: head, to, movesBranch: true };
  }

  async saveAttempt(attempt: CheckoutAttempt | undefined): Promise<void> {
    if (!attempt) return rm(this.attemptPath, { force: true });
    await writeFile(`${this.attemptPath}.new`, JSON.stringify(attempt), { flush: true });
    await rename(`${this.attemptPath}.new`, this.attemptPath);
  }

  async getCurrentBranch(): Promise<string | undefined> {
    return (await this.git.run(["branch", "--show-current"])) || undefined;
  }

  async readState(): Promise<CheckoutState> {
    const { base, dirty } = await inspectCheckout(this.checkout).catch(
      rethrowGitErrorAs("Your checkout could not be read"),
    );
    if (base.kind === "empty") throw new UserError("Your branch has no commit yet. Make one, then try again.");
    return { branch: base.branch, head: base.head, commit: base.commit, dirty: new Set(dirty) };
  }

  snapshotFiles(tracked: string): Promise<string> {
    return this.git
      .withIndexCopy(tracked, async (env) => {
        // Git cannot add a nested repository that has no commit, and adds all else.
        await this.git.run(["add", "--all", "--ignore-errors"], { env }).catch(ignoreExitCodeOne);
        return this.git.run(["write-tree"], { env });
      })
      .catch(rethrowGitErrorAs("Your files could not be read"));
  }

  async listStagedPaths(commit: string): Promise<string[]> {
    return splitNul(await this.git.run(["diff-index", "--cached", "--name-only", "-z", commit, "--"]));
  }

  snapshotIndex(): Promise<string> {
    return this.git
      .withIndexCopy(undefined, (env) => this.git.run(["write-tree"], { env }))
      .catch(rethrowGitErrorAs("Your index has conflicts"));
  }

  async findHiddenFromStatus(paths: string[]): Promise<string[]> {
    const flagged = splitNul(await this.git.run(["ls-files", "-v", "-z"])).filter((entry) => /^[Sa-z] /.test(entry));
    const hidden = new Set(flagged.map((entry) => entry.slice(2)));
    return paths.filter((path) => hidden.has(path));
  }

  async findUnfinishedOperation(): Promise<string | undefined> {
    const { gitDir } = this.checkout.git;
    if (["rebase-merge", "rebase-apply"].some((name) => existsSync(join(gitDir, name)))) return "rebase";
    const input = `${Object.keys(OPERATION_BY_HEAD_REF).join("\n")}\n`;
    const lines = (await this.git.run(["cat-file", "--batch-check"], { input })).split("\n");
    return Object.values(OPERATION_BY_HEAD_REF).find((_work, index) => !lines[index]?.endsWith(" missing"));
  }

  async findWorktreeOfBranch(branch: string): Promise<string | undefined> {
    return (await this.git.run(["for-each-ref", "--format=%(worktreepath)", `refs/heads/${branch}`])) || undefined;
  }

  async isCommitShared(commit: string, branch: string): Promise<boolean> {
    const [holders, config] = await Promise.all([
      this.git.run(["for-each-ref", "--format=%(refname)", "--contains", commit]),
      this.git.run(["config", "--get-regexp", "^remote\\..*\\.(url|fetch)$"]).catch(ignoreExitCodeOne),
    ]);
    const ref = `refs/heads/${branch}`;
    if (holders.split("\n").some((one) => one !== ref && !one.startsWith("refs/superagent/"))) return true;
    // A push leaves no trace here if the remote's branch is not one that this clone fetches.
    const lines = config?.split("\n") ?? [];
    const remotes = lines.flatMap((line) => /^remote\.(.+)\.url /.exec(line)?.[1] ?? []);
    const isTracked = (remote: string): boolean =>
      lines.some((line) =>
        ["refs/heads/*", ref].some((source) => line.replace(" +", " ").startsWith(`remote.${remote}.fetch ${source}:`)),
      );
    return !remotes.every(isTracked);
  }

  async findIgnoredInTheWay(files: ChangedFile[]): Promise<string[]> {
    const deleted = new Set(files.flatMap(({ path, change }) => (change === "deleted" ? path : [])));
    const taken: string[] = [];
    for (const { path, change } of files)
      if (change === "added" && (await this.isTaken(path, deleted))) taken.push(path);
    return taken;
  }

  async findFilteredFiles(files: ChangedFile[]): Promise<string[]> {
    const paths = files.flatMap(({ path, change }) => (change === "deleted" ? [] : path));
    const input = paths.map((path) => `${path}\0`).join("");
    const fields = input ? splitNul(await this.git.run(["check-attr", "-z", "--stdin", "filter"], { input })) : [];
    return paths.filter((_path, index) => !["unspecified", "unset", "lfs"].includes(fields[index * 3 + 2] ?? ""));
  }

  findChangedHooks(from: string, to: string, files: ChangedFile[]): Promise<string[]> {
    return findChangedHookFiles({ root: this.root, ...this.checkout.git }, this.commits, { from, to, files });
  }

  findChangedSettings(from: string, to: string, files: ChangedFile[]): Promise<ChangedSetting[]> {
    return this.settings.findChanged(from, to, files);
  }

  holdSettings(settings: ChangedSetting[]): Promise<void> {
    return this.settings.hold(settings);
  }

  allowSettings(settings: ChangedSetting[]): Promise<void> {
    return this.settings.allow(settings);
  }

  releaseHeldSettings(settings: ChangedSetting[]): Promise<void> {
    return this.settings.dropUnusedHolds(settings);
  }

  async keepCommit(ticket: string, commit: string): Promise<void> {
    await new KeptCommits(this.objects)
      .add(ticket, "checkout", commit)
      .catch(rethrowGitErrorAs("Git could not save a ref"));
  }

  async writeFiles(
    from: string,
    to: string,
    { onStart, everywhere }: { onStart?: () => void; everywhere?: boolean } = {},
  ): Promise<void> {
    const config = everywhere ? [SPARSE_CHECKOUT_OFF] : [];
    const args = ["-m", "-u", "--no-recurse-submodules", from, to];
    const write = async (env: Record<string, string>): Promise<void> => {
      await this.git
        .run(["read-tree", "--dry-run", ...args], { env, config })
        .catch(rethrowGitErrorAs("A file has just changed, or has changes that are hidden from git status"));
      onStart?.();
      await this.git.run(["read-tree", ...args], { env, config });
    };
    await this.git.withIndexCopy(from, write).catch(rethrowGitErrorAs("A file could not be written"));
  }

  makeCommit(tree: string, parents: string[], message: string, signal: AbortSignal): Promise<string> {
    return this.git.makeCommit(tree, parents, message, signal);
  }

  async stage(commit: string, paths: string[]): Promise<void> {
    if (paths.length === 0) return;
    const input = paths.map((path) => `:(literal)${path}\0`).join("");
    const reset = (): Promise<string> =>
      this.git.run(["reset", "--quiet", commit, "--pathspec-from-file=-", "--pathspec-file-nul"], { input });
    await INDEX_RETRY_DELAYS_MS.reduce((tried, ms) => tried.catch(() => setTimeout(ms).then(reset)), reset()).catch(
      rethrowGitErrorAs("Your index could not be updated"),
    );
  }

  async moveBranch(branch: string, from: string, to: string, reason: string): Promise<void> {
    const input = `start\nupdate refs/heads/${branch} ${to} ${from}\ncommit\n`;
    await this.git
      .run(["update-ref", "-m", reason, "--stdin"], { input })
      .catch(rethrowGitErrorAs(`The branch ${branch} could not be moved`));
  }

  async runPostCommitHook(): Promise<void> {
    // As for `git commit`, this hook's failure changes nothing.
    await this.git.runHook("post-commit", []).catch(() => undefined);
  }

  private resolve(ref: string): Promise<string | undefined> {
    return this.git.run(["rev-parse", "--quiet", "--verify", ref]).catch(ignoreExitCodeOne);
  }

  /** Whether a file that is not `deleted` stands at the path, inside it, or where one of its folders is to be. */
  private async isTaken(path: string, deleted: Set<string>): Promise<boolean> {
    const parts = path.split("/");
    for (let length = 1; length <= parts.length; length++) {
      const part = parts.slice(0, length).join("/");
      const stats = await lstat(join(this.root, part)).catch(ignoreMissingFile);
      if (!stats) return false;
      if (stats.isDirectory()) continue;
      // Where the file system ignores case, a file that is renamed only in case stands at its own new path.
      const alike = [...deleted].find((one) => one.toLowerCase() === part.toLowerCase());
      return (
        !deleted.has(part) &&
        (!alike || (await lstat(join(this.root, alike)).catch(ignoreMissingFile))?.ino !== stats.ino)
      );
    }
    const others = await this.git.run(["ls-files", "-z", "--others", "--", `:(literal)${path}`]);
    return splitNul(others).some((file) => !deleted.has(file));
  }
}
