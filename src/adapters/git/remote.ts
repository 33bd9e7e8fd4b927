import { devNull } from "node:os";
import type { Base } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import type { RemoteRepository } from "../../ports/remote";
import { type Checkout, snapshotCheckout } from "./checkout";
import { GitObjects } from "./objects";
import { GitError, ignoreExitCodeOne, runGit } from "./run-git";

/** With these flags, a fetch adds objects to the repository, and moves none of the person's refs. */
const FETCH_FLAGS = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--refmap="];
/** The lines of git's error output that do not name the cause. */
const GENERIC_LINE = /^(hint:|To |Please make sure|and the repository|error: failed to push)|Could not read from/;

/** Reaches the remote with the person's own git credentials, but runs no hook and shows no prompt. */
export class GitRemote implements RemoteRepository {
  constructor(
    private readonly checkout: Checkout,
    private readonly name: string,
    private readonly signal: AbortSignal,
  ) {}

  async fetchDefaultBranch(): ReturnType<RemoteRepository["fetchDefaultBranch"]> {
    const output = await this.runRemoteCommand(["ls-remote", "--symref", this.name, "HEAD"]);
    const branch = /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(output)?.[1];
    const commit = branch && (await this.fetch(`refs/heads/${branch}`));
    if (!commit) throw new UserError(`The remote "${this.name}" has no default branch.`);
    return { kind: "commit", commit, head: commit, branch };
  }

  async getLastKnownDefaultBranch(): Promise<Base> {
    const local = await snapshotCheckout(this.checkout);
    if (local.kind === "empty") return local;
    const prefix = `refs/remotes/${this.name}/`;
    const ref = await this.objects.runGit(["symbolic-ref", "--quiet", `${prefix}HEAD`]).catch(ignoreExitCodeOne);
    const commit = ref && (await this.objects.resolveCommit(ref));
    if (!commit) return { ...local, commit: local.head };
    return { kind: "commit", commit, head: commit, branch: ref.slice(prefix.length) };
  }

  async fetch(ref: string): Promise<string | undefined> {
    const lines = (await this.runRemoteCommand(["ls-remote", this.name, ref])).split("\n");
    const commit = lines.find((line) => line.endsWith(`\t${ref}`))?.split("\t")[0];
    if (commit && !(await this.objects.resolveCommit(commit)))
      await this.runRemoteCommand(["fetch", ...FETCH_FLAGS, this.name, ref]);
    return commit;
  }

  contains(descendant: string, commit: string): Promise<boolean> {
    return this.objects.containsCommits(descendant, [commit]);
  }

  async createCommit(commit: Parameters<RemoteRepository["createCommit"]>[0]): Promise<string> {
    const { files, parents, message, at } = commit;
    const { objects } = this;
    const onlyParent = parents.length === 1 && parents[0];
    if (onlyParent && (await objects.resolveTree(onlyParent)) === (await objects.resolveTree(files))) return onlyParent;
    return objects.createCommit(files, parents, message, at);
  }

  async push(commit: string, branch: string): Promise<void> {
    const refspec = `${commit}:refs/heads/${branch}`;
    await this.runRemoteCommand(["push", "--no-follow-tags", "--recurse-submodules=no", this.name, refspec]);
  }

  private async runRemoteCommand(args: string[]): Promise<string> {
    const { checkout, name, signal } = this;
    const env = { GIT_TERMINAL_PROMPT: "0", GCM_INTERACTIVE: "never" };
    try {
      return await runGit(checkout.root, args, { asPerson: true, env, config: [`core.hooksPath=${devNull}`], signal });
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      const remotes = (await runGit(checkout.root, ["remote"], { asPerson: true })).split("\n");
      if (remotes.includes(name)) throw explainRemoteFailure(name, args[0] === "push", error);
      throw new UserError(
        `This repository has no git remote named "${name}". Add it with \`git remote add\`, or name another as "remote" in superagent.channels.`,
      );
    }
  }

  private get objects(): GitObjects {
    return GitObjects.forCheckout(this.checkout);
  }
}

/** Guesses the web address of a remote's repository, and leaves out any user name or token. */
export async function readRemoteWebUrl({ root }: Checkout, name: string): Promise<string | undefined> {
  const url = await runGit(root, ["remote", "get-url", name]).catch(() => "");
  const [, scheme, host, port = "", path] =
    /^(?:(\w+):\/\/)?(?:[^@/]*@)?([\w.-]+)(:\d+(?=\/))?[:/](.+?)(?:\.git)?\/?$/.exec(url) ?? [];
  if (!host) return undefined;
  return scheme?.startsWith("http") ? `${scheme}://${host}${port}/${path}` : `https://${host}/${path}`;
}

function explainRemoteFailure(name: string, isPush: boolean, { message }: GitError): UserError {
  const lines = message.replace(/^git \S+ failed[^:]*: ?/, "").split("\n");
  const causes = lines
    .filter((line) => !GENERIC_LINE.test(line))
    .map((line) => line.replace(/^(fatal|error|remote): */, "").trim())
    .flatMap((line) => line.replace(/\.$/, "") || []);
  const causeWithoutLogins = toOneLine(causes.join("; ").replace(/\/\/[^/\s]*@/g, "//"), 300);
  return new UserError(
    `The git remote "${name}" ${isPush ? "did not take the push" : "could not be read"} (${causeWithoutLogins}). Check its address, the network, and that git on this machine may ${isPush ? "push to" : "fetch from"} it without asking.`,
  );
}
