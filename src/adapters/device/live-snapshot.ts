import { join } from "node:path";
import { rejectOnAbort } from "../../lib/abort";
import { UserError } from "../../lib/errors";
import { joinNul } from "../git/formats";
import { withTemporaryIndex } from "../git/run-git";
import type { RunEnvironment } from "../sandbox/run-environment";

const MAX_PATCH_BYTES = 100_000_000;
const END_MARK = "\nend\n";

/** Prints the files' difference from a commit. The repository is read-only, so the index and objects go elsewhere. */
const PRINT_PATCH_SCRIPT = `set -e
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -p "$1/index" "$scratch/index"
export GIT_INDEX_FILE="$scratch/index" GIT_OBJECT_DIRECTORY="$scratch" GIT_ALTERNATE_OBJECT_DIRECTORIES="$2"
git -c core.splitIndex=false -c core.fsmonitor=false add --all >&2
git diff-index --cached --patch --binary --full-index --ignore-submodules=all "$3"
printf '${END_MARK}'`;

/**
 * Returns a tree of the files while the ticket's programs go on. They could swap a folder for a link to a secret while
 * git reads it, so git reads the files inside the sandbox, and only its patch is applied outside.
 */
export async function snapshotLiveFiles(environment: RunEnvironment, signal: AbortSignal): Promise<string> {
  const { worktree } = environment;
  const patch = await environment.whileOpen(() => readPatch(environment, signal));
  const privateFiles = joinNul(await worktree.listPrivateFiles());
  return withTemporaryIndex(undefined, async (env) => {
    await worktree.runGit(["read-tree", worktree.baseCommit], { env });
    if (patch.length > 0) await worktree.runGit(["apply", "--cached", "--whitespace=nowarn"], { env, input: patch });
    if (privateFiles)
      await worktree.runGit(["update-index", "--force-remove", "-z", "--stdin"], { env, input: privateFiles });
    return worktree.runGit(["write-tree"], { env });
  });
}

async function readPatch(environment: RunEnvironment, signal: AbortSignal): Promise<Buffer> {
  const { gitDir, commonDir, baseCommit } = environment.worktree;
  const { executor } = await environment.getProgramExecutor();
  const args = [gitDir, join(commonDir, "objects"), baseCommit];
  const { input, output } = executor.startServer(["sh", "-c", PRINT_PATCH_SCRIPT, "sh", ...args]);
  const chunks: Buffer[] = [];
  let length = 0;
  output.on("data", (chunk: Buffer) => {
    if ((length += chunk.length) > MAX_PATCH_BYTES) output.destroy();
    else chunks.push(chunk);
  });
  await rejectOnAbort(new Promise((resolve) => output.on("close", resolve)), signal).finally(() => input.destroy());
  const printed = Buffer.concat(chunks);
  if (printed.subarray(-END_MARK.length).toString() === END_MARK) return printed.subarray(0, -END_MARK.length);
  throw new UserError("Not run. Your files could not be copied: git cannot add them, or the changes are over 100 MB.");
}
