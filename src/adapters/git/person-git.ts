import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import { truncate } from "../../lib/text";
import { GitError, type GitOptions, ignoreExitCodeOne, runGit } from "./run-git";

const MAX_REASON_CHARACTERS = 4000;

/** Git in a person's checkout, with their environment, identity, hooks and signing. */
export class PersonGit {
  constructor(
    private readonly root: string,
    private readonly index: string,
  ) {}

  run(args: string[], options: GitOptions = {}): Promise<string> {
    return runGit(this.root, args, { ...options, asPerson: true });
  }

  /** Runs `work` with a copy of the index, set to `tree`. With a copy, git need not read every file again. */
  async withIndexCopy<T>(
    tree: string | undefined,
    work: (env: Record<string, string>, scratch: string) => Promise<T>,
  ): Promise<T> {
    const scratch = await mkdtemp(join(tmpdir(), "superagent-index-"));
    const env = { GIT_INDEX_FILE: join(scratch, "index") };
    try {
      await cp(this.index, env.GIT_INDEX_FILE, { preserveTimestamps: true }).catch(ignoreMissingFile);
      if (tree) await this.run(["read-tree", "--reset", "-i", "--no-recurse-submodules", tree], { env });
      await this.run(["update-index", "-q", "--ignore-missing", "--refresh"], { env }).catch(ignoreExitCodeOne);
      return await work(env, scratch);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }

  /**
   * Does what `git commit` does, short of moving a branch. `git commit` would move whichever branch is checked out when
   * its hooks end, and would do so even after this process has been killed.
   */
  makeCommit(tree: string, parents: string[], message: string, signal: AbortSignal): Promise<string> {
    return this.withIndexCopy(tree, async (index, scratch) => {
      const env = { ...index, GIT_EDITOR: ":" };
      const file = join(scratch, "COMMIT_EDITMSG");
      await writeFile(file, `${message.trim()}\n`);
      const isMerge = parents.length > 1;
      const hooks = [
        ...(isMerge ? [["pre-merge-commit"]] : []),
        ["pre-commit"],
        ["prepare-commit-msg", file, isMerge ? "merge" : "message"],
        ["commit-msg", file],
      ];
      for (const [name = "", ...args] of hooks)
        await this.runHook(name, args, { env, signal }).catch(
          rethrowGitErrorAs(`Your ${name} hook refused the commit`),
        );
      const [written, signs, input] = await Promise.all([
        this.run(["write-tree"], { env }),
        this.run(["config", "--type=bool", "--default=false", "commit.gpgSign"]),
        this.run(["stripspace"], { input: await readFile(file) }),
      ]);
      if (!input) throw new UserError("Your hooks left the commit message empty.");
      const args = [...(signs === "true" ? ["-S"] : []), ...parents.flatMap((parent) => ["-p", parent]), written];
      return this.run(["commit-tree", ...args], { input: `${input}\n`, signal }).catch(
        rethrowGitErrorAs("Git could not make or sign a commit in your name"),
      );
    });
  }

  async runHook(name: string, args: string[], options: GitOptions = {}): Promise<void> {
    await this.run(["hook", "run", "--ignore-missing", name, "--", ...args], { ...options, runsHook: true });
  }
}

/** For `.catch()`: says what could not be done, and then why, without git's prefixes. */
export function rethrowGitErrorAs(what: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof GitError)) throw error;
    const lock = /Unable to create '(.+\.lock)': File exists/.exec(error.message)?.[1];
    const why = lock
      ? `another git command is running. Wait for it, or delete ${lock} if none is.`
      : error.message.replace(/^git \S+ failed: /, "").replace(/^(fatal|error): /gm, "");
    throw new UserError(`${what}: ${truncate(why, MAX_REASON_CHARACTERS)}`, { cause: error });
  };
}
