import { type ChildProcessByStdio, spawn } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import which from "which";

/** Starts a program that speaks on its standard input and output. A first word of `node` is the Node that runs Superagent. */
export function spawnServer(
  [program = "", ...args]: string[],
  cwd: string,
  env: NodeJS.ProcessEnv,
): ChildProcessByStdio<Writable, Readable, null> {
  const file = program === "node" ? process.execPath : findOnWindowsPath(program);
  // On Windows, npm installs a program as a batch file, which only a shell can start.
  const shell = /\.(cmd|bat)$/i.test(file);
  const line = [file, ...args].map((word) => `"${word.replaceAll('"', '""')}"`).join(" ");
  return spawn(shell ? line : file, shell ? [] : args, {
    cwd,
    env: { ...env, ELECTRON_RUN_AS_NODE: "1" },
    stdio: ["pipe", "pipe", "ignore"],
    shell,
    windowsHide: true,
  });
}

/** Windows itself tries no ending but .exe and .com, and looks in the worktree first. */
function findOnWindowsPath(program: string): string {
  return (process.platform === "win32" && which.sync(program, { nothrow: true })) || program;
}
