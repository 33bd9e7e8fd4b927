import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { UserError } from "../../lib/errors";
import { truncate } from "../../lib/text";
import { HookRefusalError } from "../../ports/checkout";
import { GitError, type GitOptions, ignoreExitCodeOne, type IndexWork, runGit, withTemporaryIndex } from "./run-git";

const MAX_REASON_CHARACTERS = 4000;

/** Runs git in a person's checkout, with their environment, identity, hooks and signing. */
export class PersonGit {
  constructor(
    private readonly root: string,
    private readonly index: string,
  ) {}

  run(args: string[], options: GitOptions = {}): Promise<string> {
    return runGit(this.root, args, { ...options, asPerson: true });
  }

  async runHook(name: string, args: string[], options: GitOptions = {}): Promise<void> {
    await this.run(["hook", "run", "--ignore-missing", name, "--", ...args], { ...options, runsHook: true });
  }

  /** Runs `work` with a copy of the index, set to `tree` if one is given. A copy saves git from reading every file. */
  withIndexCopy<T>(tree: string | undefined, work: IndexWork<T>): Promise<T> {
    return withTemporaryIndex(this.index, async (env, folder) => {
      if (tree) await this.run(["read-tree", "--reset", "-i", "--no-recurse-submodules", tree], { env });
      await this.run(["update-index", "-q", "--ignore-missing", "--refresh"], { env }).catch(ignoreExitCodeOne);
      return work(env, folder);
    });
  }

  /**
   * Does what `git commit` does, but moves no branch. `git commit` would move whichever branch is checked out when its
   * hooks end, and would do so even after this process has been killed.
   */
  makeCommit(tree: string, parents: string[], message: string, signal: AbortSignal): Promise<string> {
    return this.withIndexCopy(tree, async (env, folder) => {
      const isMerge = parents.length > 1;
      if (isMerge) await this.runCommitHook("pre-merge-commit", [], { env, signal });
      await this.runCommitHook("pre-commit", [], { env, signal });
      const finalMessage = await this.runMessageHooks(message, isMerge, folder, { env, signal });
      return this.writeCommit(await this.run(["write-tree"], { env }), parents, finalMessage, signal);
    });
  }

  runPreCommitHook(tree: string, signal: AbortSignal): Promise<string> {
    return this.withIndexCopy(tree, async (env) => {
      await this.runCommitHook("pre-commit", [], { env, signal });
      return this.run(["write-tree"], { env });
    });
  }

  commitTree(tree: string, parents: string[], message: string, signal: AbortSignal): Promise<string> {
    return this.withIndexCopy(tree, async (env, folder) => {
      const finalMessage = await this.runMessageHooks(message, parents.length > 1, folder, { env, signal });
      return this.writeCommit(tree, parents, finalMessage, signal);
    });
  }

  private runCommitHook(name: string, args: string[], { env, signal }: GitOptions): Promise<void> {
    const hook = this.runHook(name, args, { env: { ...env, GIT_EDITOR: ":" }, signal });
    return hook.catch(rethrowGitErrorAs(`Your ${name} hook refused the commit`, HookRefusalError));
  }

  /** Returns the message as the hooks leave it. Its file is made in `folder`. */
  private async runMessageHooks(
    message: string,
    isMerge: boolean,
    folder: string,
    options: GitOptions,
  ): Promise<string> {
    const messageFile = join(folder, "COMMIT_EDITMSG");
    await writeFile(messageFile, `${message.trim()}\n`);
    await this.runCommitHook("prepare-commit-msg", [messageFile, isMerge ? "merge" : "message"], options);
    await this.runCommitHook("commit-msg", [messageFile], options);
    const finalMessage = await this.run(["stripspace"], { input: await readFile(messageFile) });
    if (!finalMessage) throw new HookRefusalError("Your hooks left the commit message empty.");
    return finalMessage;
  }

  private async writeCommit(tree: string, parents: string[], message: string, signal: AbortSignal): Promise<string> {
    const gpgSign = await this.run(["config", "--type=bool", "--default=false", "commit.gpgSign"]);
    const flags = [...(gpgSign === "true" ? ["-S"] : []), ...parents.flatMap((parent) => ["-p", parent])];
    const commit = this.run(["commit-tree", ...flags, tree], { input: `${message}\n`, signal });
    return commit.catch(rethrowGitErrorAs("Git could not make or sign a commit in your name"));
  }
}

/** For `.catch()`: turns a git failure into a message that says what failed, and then why, without git's prefixes. */
export function rethrowGitErrorAs(whatFailed: string, ErrorClass = UserError): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof GitError)) throw error;
    const lockFile = /Unable to create '(.+\.lock)': File exists/.exec(error.message)?.[1];
    const reason = lockFile
      ? `another git command is running. Wait for it, or delete ${lockFile} if none is.`
      : error.message.replace(/^git \S+ failed: /, "").replace(/^(fatal|error): /gm, "");
    throw new ErrorClass(`${whatFailed}: ${truncate(reason, MAX_REASON_CHARACTERS)}`, { cause: error });
  };
}
