import { devNull } from "node:os";
import type { Base } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import type { RemoteRepository } from "../../ports/remote";
import { type Checkout, snapshotCheckout } from "./checkout";
import { GitObjects } from "./objects";
import { explainRemoteFailure } from "./remote-failure";
import { GitError, ignoreExitCodeOne, runGit } from "./run-git";

/** Git reaches the remote as the person's own would, but runs no hook and asks nobody. */
export class GitRemote implements RemoteRepository {
  constructor(
    private readonly checkout: Checkout,
    private readonly name: string,
    private readonly signal: AbortSignal,
  ) {}

  async fetchDefaultBranch(): ReturnType<RemoteRepository["fetchDefaultBranch"]> {
    const branch = /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(
      await this.reach(["ls-remote", "--symref", this.name, "HEAD"]),
    )?.[1];
    const commit = branch && (await this.fetch(`refs/heads/${branch}`));
    if (!commit) throw new UserError(`The remote "${this.name}" has no default branch.`);
    return { kind: "commit", commit, head: commit, branch };
  }

  async getLastKnownDefaultBranch(): Promise<Base> {
    const here = await snapshotCheckout(this.checkout);
    if (here.kind === "empty") return here;
    const prefix = `refs/remotes/${this.name}/`;
    const ref = await this.objects.runGit(["symbolic-ref", "--quiet", `${prefix}HEAD`]).catch(ignoreExitCodeOne);
    const commit = ref && (await this.objects.resolveCommit(ref));
    return commit
      ? { kind: "commit", commit, head: commit, branch: ref.slice(prefix.length) }
      : { ...here, commit: here.head };
  }

  async fetch(ref: string): Promise<string | undefined> {
    const lines = (await this.reach(["ls-remote", this.name, ref])).split("\n");
    const commit = lines.find((line) => line.endsWith(`\t${ref}`))?.split("\t")[0];
    // This adds objects to the repository, and moves none of the person's refs.
    const only = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--refmap="];
    if (commit && !(await this.objects.resolveCommit(commit))) await this.reach(["fetch", ...only, this.name, ref]);
    return commit;
  }

  contains(descendant: string, commit: string): Promise<boolean> {
    return this.objects.containsCommits(descendant, [commit]);
  }

  async createCommit({
    files,
    parents,
    message,
    at,
  }: Parameters<RemoteRepository["createCommit"]>[0]): Promise<string> {
    const { objects } = this;
    const [parent, ...others] = parents;
    if (parent && others.length === 0 && (await objects.resolveTree(parent)) === (await objects.resolveTree(files)))
      return parent;
    return objects.createCommit(files, parents, message, at);
  }

  async push(commit: string, branch: string): Promise<void> {
    await this.reach([
      "push",
      "--no-follow-tags",
      "--recurse-submodules=no",
      this.name,
      `${commit}:refs/heads/${branch}`,
    ]);
  }

  private async reach(args: string[]): Promise<string> {
    const env = { GIT_TERMINAL_PROMPT: "0", GCM_INTERACTIVE: "never" };
    const config = [`core.hooksPath=${devNull}`];
    const { root } = this.checkout;
    try {
      return await runGit(root, args, { asPerson: true, env, config, signal: this.signal });
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      const remotes = (await runGit(root, ["remote"], { asPerson: true })).split("\n");
      throw explainRemoteFailure(this.name, remotes, args[0] === "push", error.message);
    }
  }

  private get objects(): GitObjects {
    return GitObjects.forCheckout(this.checkout);
  }
}

/** Where the remote's repository would be on the web, with no user name or token. */
export async function readRemoteWebUrl({ root }: Checkout, name: string): Promise<string | undefined> {
  const url = await runGit(root, ["remote", "get-url", name]).catch(() => "");
  const [, scheme, host, port = "", path] =
    /^(?:(\w+):\/\/)?(?:[^@/]*@)?([\w.-]+)(:\d+(?=\/))?[:/](.+?)(?:\.git)?\/?$/.exec(url) ?? [];
  if (!host) return undefined;
  return scheme?.startsWith("http") ? `${scheme}://${host}${port}/${path}` : `https://${host}/${path}`;
}
