import { devNull } from "node:os";
import type { Remote } from "../../domain/forge";
import { Refusal } from "../../domain/refusal";
import type { Base } from "../../domain/worktree";
import { type Checkout, snapshot } from "./checkout";
import { git, GitError, ifNone } from "./git";
import { Objects } from "./objects";
import { remoteFailure } from "./remote-failure";

/** Git reaches the remote as the person's own would, but runs no hook and asks nobody. */
export class GitRemote implements Remote {
  constructor(
    private readonly checkout: Checkout,
    private readonly name: string,
    private readonly signal: AbortSignal,
  ) {}

  async start(): ReturnType<Remote["start"]> {
    const branch = /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(
      await this.reach(["ls-remote", "--symref", this.name, "HEAD"]),
    )?.[1];
    const commit = branch && (await this.fetch(`refs/heads/${branch}`));
    if (!commit) throw new Refusal(`The remote "${this.name}" has no default branch.`);
    return { kind: "commit", commit, head: commit, branch };
  }

  async lastKnown(): Promise<Base> {
    const here = await snapshot(this.checkout);
    if (here.kind === "empty") return here;
    const prefix = `refs/remotes/${this.name}/`;
    const ref = await this.objects.git(["symbolic-ref", "--quiet", `${prefix}HEAD`]).catch(ifNone);
    const commit = ref && (await this.objects.resolve(ref));
    return commit
      ? { kind: "commit", commit, head: commit, branch: ref.slice(prefix.length) }
      : { ...here, commit: here.head };
  }

  async fetch(ref: string): Promise<string | undefined> {
    const lines = (await this.reach(["ls-remote", this.name, ref])).split("\n");
    const commit = lines.find((line) => line.endsWith(`\t${ref}`))?.split("\t")[0];
    // This adds objects to the repository, and moves none of the person's refs.
    const only = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--refmap="];
    if (commit && !(await this.objects.resolve(commit))) await this.reach(["fetch", ...only, this.name, ref]);
    return commit;
  }

  contains(descendant: string, commit: string): Promise<boolean> {
    return this.objects.contains(descendant, [commit]);
  }

  async commit({ files, parents, message, at }: Parameters<Remote["commit"]>[0]): Promise<string> {
    const { objects } = this;
    const [parent, ...others] = parents;
    if (parent && others.length === 0 && (await objects.treeOf(parent)) === (await objects.treeOf(files)))
      return parent;
    return objects.commit(files, parents, message, at);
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
      return await git(root, args, { asPerson: true, env, config, signal: this.signal });
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      const remotes = (await git(root, ["remote"], { asPerson: true })).split("\n");
      throw remoteFailure(this.name, remotes, args[0] === "push", error.message);
    }
  }

  private get objects(): Objects {
    return Objects.of(this.checkout);
  }
}

/** Where the remote's repository would be on the web, with no user name or token. */
export async function webAddress({ root }: Checkout, name: string): Promise<string | undefined> {
  const url = await git(root, ["remote", "get-url", name]).catch(() => "");
  const [, scheme, host, port = "", path] =
    /^(?:(\w+):\/\/)?(?:[^@/]*@)?([\w.-]+)(:\d+(?=\/))?[:/](.+?)(?:\.git)?\/?$/.exec(url) ?? [];
  if (!host) return undefined;
  return scheme?.startsWith("http") ? `${scheme}://${host}${port}/${path}` : `https://${host}/${path}`;
}
