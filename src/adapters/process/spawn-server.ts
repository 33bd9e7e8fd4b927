import { type ChildProcessByStdio, spawn } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import which from "which";
import { lowerPriority } from "./priority";

/** Starts a server that uses standard input and output. The program `node` means the Node that runs Superagent. */
export function spawnServer(
  [program = "", ...args]: string[],
  cwd: string,
  env: NodeJS.ProcessEnv,
): ChildProcessByStdio<Writable, Readable, null> {
  const file = program === "node" ? process.execPath : findOnWindowsPath(program);
  // On Windows, npm installs a program as a batch file, which only a shell can start.
  const needsShell = /\.(cmd|bat)$/i.test(file);
  const commandLine = [file, ...args].map((word) => `"${word.replaceAll('"', '""')}"`).join(" ");
  const child = spawn(needsShell ? commandLine : file, needsShell ? [] : args, {
    cwd,
    env: { ...env, ELECTRON_RUN_AS_NODE: "1" },
    stdio: ["pipe", "pipe", "ignore"],
    shell: needsShell,
    windowsHide: true,
  });
  lowerPriority(child);
  return child;
}

/** Windows' own search finds only .exe and .com files, and looks in the worktree before the PATH. */
function findOnWindowsPath(program: string): string {
  return (process.platform === "win32" && which.sync(program, { nothrow: true })) || program;
}
