// Runs the user's own tools outside the sandbox, to ask them how they are set up. No tool runs in a repository.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { waitForOwnTurn } from "../../../lib/event-loop";
import { commandEnvironment, personalEnvironment } from "../../process/environment";

/** A tool that is ended gives no registry, and installs then fail, so this leaves time for a busy machine. */
const TOOL_TIMEOUT_MS = 120_000;
/** Under `npm run` or `npx`, these variables describe the project that Superagent was started in, and not the user. */
const NPM_PROJECT_VARIABLE = /^npm_(?!config_(registry|userconfig|cafile|strict.ssl|@))/i;

/** Returns what the tool prints, even if it fails, and an empty text if the tool is missing. */
export async function runUserTool(
  program: string,
  args: string[],
  options: { cwd?: string; env?: NodeJS.ProcessEnv; includeStderr?: boolean } = {},
): Promise<string> {
  const { cwd = homedir(), includeStderr } = options;
  const env = {
    ...Object.fromEntries(Object.entries(personalEnvironment()).filter(([name]) => !NPM_PROJECT_VARIABLE.test(name))),
    ...commandEnvironment(),
    COLUMNS: "1000",
    NO_COLOR: "1",
    COREPACK_ENABLE_NETWORK: "0",
    RUSTUP_AUTO_INSTALL: "0",
    npm_config_update_notifier: "false",
    ...options.env,
  };
  // Starting a process blocks the thread.
  await waitForOwnTurn();
  return new Promise((resolve) => {
    execFile(program, args, { cwd, env, timeout: TOOL_TIMEOUT_MS }, (_error, stdout, stderr) =>
      resolve(includeStderr ? stdout + stderr : stdout),
    ).stdin?.end();
  });
}

/** Runs Maven or Gradle from the PATH, or else from the last of `downloads`, the copies that its wrapper fetched. */
export async function runJavaTool(program: string, args: string[], cwd: string, downloads: string[]): Promise<string> {
  // The optimising compiler would double the processor time of so short a run.
  const env = { JAVA_TOOL_OPTIONS: `${process.env.JAVA_TOOL_OPTIONS ?? ""} -XX:TieredStopAtLevel=1` };
  const options = { cwd, env };
  const downloaded = downloads.map((folder) => join(folder, "bin", program)).findLast((path) => existsSync(path));
  return (await runUserTool(program, args, options)) || (downloaded ? runUserTool(downloaded, args, options) : "");
}

/** Runs `use` in a temporary folder that holds only these files, and then deletes the folder. */
export async function withProbeFolder<T>(
  files: Record<string, string>,
  use: (folder: string) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "superagent-probe-"));
  try {
    for (const [path, content] of Object.entries(files)) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), content);
    }
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
