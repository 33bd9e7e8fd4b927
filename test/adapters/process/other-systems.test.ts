// The code for macOS and Windows, run on Linux with stand-ins for those systems' programs.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test as anywhere, vi } from "vitest";
import { createLocalExecutor } from "../../../src/adapters/executor/executor";
import { startProcessTree } from "../../../src/adapters/process/process-tree";
import { findApplicationBundle, MKTEMP_SCRIPT } from "../../../src/adapters/sandbox/macos";
import { isAlive, pidsIn, sleeper } from "../../support/processes";
import { scratchFolder, writeFiles } from "../../support/repository";

const test = anywhere.runIf(process.platform === "linux");

/** Puts the scripts first on the PATH, and returns their folder. */
function standIns(scripts) {
  const folder = join(scratchFolder(), "bin");
  for (const [name, script] of Object.entries(scripts)) {
    writeFiles(folder, { [name]: `#!/bin/sh\n${script}` });
    chmodSync(join(folder, name), 0o755);
  }
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
  return folder;
}

function on(platform, work) {
  Object.defineProperty(process, "platform", { value: platform });
  try {
    return work();
  } finally {
    Object.defineProperty(process, "platform", { value: "linux" });
  }
}

function run(platform, command) {
  const chunks = [];
  const tree = on(platform, () =>
    startProcessTree(command, scratchFolder(), process.env, (bytes) => chunks.push(bytes)),
  );
  onTestFinished(() => tree.kill());
  return { ...tree, output: () => Buffer.concat(chunks).toString() };
}

test("on macOS, output takes no named pipe and keeps its order", async () => {
  const { exitCode, output } = run(
    "darwin",
    "test -p /dev/stdout && echo named; echo a >&2; printf %0100000d 0; exit 3",
  );
  expect([await exitCode, output()]).toEqual([3, `a\n${"0".repeat(100_000)}`]);
});

test("on macOS, whose pgrep has no -s, a stop ends children in other process groups", async () => {
  const pgrep = execFileSync("which", ["pgrep"], { encoding: "utf8" }).trim();
  standIns({ pgrep: `[ "$1" != -s ] && exec ${pgrep} "$@"` });
  const pids = join(scratchFolder(), "pids");
  const tree = run("darwin", `set -m; ${sleeper(pids)} & timeout 100 ${sleeper(pids)}; true`);
  await expect.poll(() => pidsIn(pids).length).toBe(2);
  await tree.kill();
  expect(pidsIn(pids).filter(isAlive)).toEqual([]);
});

test("on macOS, mktemp is given a template in the ticket's temporary folder", () => {
  const [folder, temporary] = [standIns({ mktemp: MKTEMP_SCRIPT }), scratchFolder()];
  const mktemp = (...args) =>
    execFileSync(join(folder, "mktemp"), args, { env: { TMPDIR: temporary }, encoding: "utf8" }).trim();
  expect([mktemp(), mktemp("-dt", "build")].map(dirname)).toEqual([temporary, temporary]);
  expect(existsSync(join(mktemp("-d"), "."))).toBe(true);
  expect(dirname(mktemp(join(folder, "own.XXXXXX")))).toBe(folder);
});

anywhere("on macOS, the whole application of the editor can be read", () => {
  const application = "/Users/a/Applications/Visual Studio Code.app";
  const helper = "Contents/Frameworks/Code Helper (Plugin).app/Contents/MacOS/Code Helper (Plugin)";
  expect([`${application}/${helper}`, "/Users/a/my.app/bin/node"].map(findApplicationBundle)).toEqual([
    [application],
    [],
  ]);
});

test("on Windows, what Git Bash leaves in the background lives until the ticket ends", async () => {
  standIns({ "git.exe": "", "bash.exe": 'exec bash "$@"', taskkill: 'kill -KILL "$4"', "powershell.exe": "" });
  const pids = join(scratchFolder(), "pids");
  const tree = run("win32", `${sleeper(pids)} >/dev/null 2>&1 & cat; echo up >&2; exit 3`);
  expect([await tree.exitCode, tree.output()]).toEqual([3, "up\n"]);
  await expect.poll(() => pidsIn(pids).map(isAlive)).toEqual([true]);
  await tree.kill();
  await expect.poll(() => pidsIn(pids).map(isAlive)).toEqual([false]);
});

test("on Windows, a language server that is a batch file starts through the shell", async () => {
  const folder = standIns({ "pyright.cmd": "", "cmd.exe": 'printf "%s\\n" "$@"' });
  vi.stubEnv("comspec", join(folder, "cmd.exe"));
  const executor = createLocalExecutor({ worktree: folder, gitDir: folder, output: folder }, process.env);
  const server = on("win32", () => executor.startServer(["pyright.cmd", "--stdio"]));
  expect(await text(server.output)).toContain(`"${join(folder, "pyright.cmd")}" "--stdio"`);
});
