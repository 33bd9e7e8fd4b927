import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { commandEnvironment, personalEnvironment } from "../../process/environment";

export const PROBE_TIMEOUT_MS = 20_000;
export const JAVA_TIMEOUT_MS = 120_000;

interface UserToolOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  timeoutMs?: number;
  /** Whether the answer includes standard error. */
  includeStderr?: boolean;
}

/** A tool that is missing says nothing. */
export function runUserTool(program: string, args: string[], asking: UserToolOptions = {}): Promise<string> {
  // Under `npm run` or `npx`, npm's other variables describe the project that the host was started in.
  const own = Object.entries(personalEnvironment()).filter(
    ([name]) => !/^npm_(?!config_(registry|userconfig|cafile|strict.ssl|@))/i.test(name),
  );
  const env = {
    ...Object.fromEntries(own),
    ...commandEnvironment(),
    COLUMNS: "1000",
    NO_COLOR: "1",
    COREPACK_ENABLE_NETWORK: "0",
    RUSTUP_AUTO_INSTALL: "0",
    npm_config_update_notifier: "false",
    ...asking.env,
  };
  const options = { cwd: asking.cwd ?? homedir(), env, timeout: asking.timeoutMs ?? PROBE_TIMEOUT_MS };
  return new Promise((resolve) => {
    execFile(program, args, options, (_error, stdout, stderr) =>
      resolve(asking.includeStderr ? stdout + stderr : stdout),
    ).stdin?.end();
  });
}

/** Runs `use` on a new folder with only these files, and deletes it. */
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
