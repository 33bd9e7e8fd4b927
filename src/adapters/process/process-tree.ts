import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, constants as openFlags, existsSync, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { constants, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import type { Duplex, Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { waitForWholeTurn } from "../../lib/event-loop";
import { buildLowPriorityScript, lowerPriority, lowerSessionPriority } from "./priority";
import { startWindowsLauncher } from "./windows-launcher";

/** A process that has left the session with `setsid` can hold a pipe open for ever. */
const PIPE_CLOSE_TIMEOUT_MS = 2000;

/** Apple's pgrep cannot list a session, so on macOS the watcher lists its own group and that group's descendants. */
const LIST_DESCENDANTS_SCRIPT = `
  members= level=$(pgrep -g 0)
  while [ -n "$level" ]; do members="$members $level"; level=$(pgrep -P "$(echo $level | tr ' ' ,)"); done`;

/** A shell command, and all the processes that it has started. */
export interface ProcessTree {
  /** Resolves when the shell has exited and its output has been delivered. Background processes may live on. */
  exitCode: Promise<number>;
  outputClosed: Promise<unknown>;
  /** The command has these as its descriptors from 5 on. There are none on Windows. */
  extraPipes?: Duplex[];
  /** Resolves when the background processes have exited too. */
  treeExited: Promise<unknown>;
  /** Resolves when all the processes are gone. */
  kill(): Promise<void>;
}

type OutputListener = (bytes: Buffer) => void;

/** Returns the shell that runs commands. The description is for the Worker's prompt. */
export function findShell(): { file: string; flags: string[]; description: string } {
  const folders = (process.env.PATH ?? "").split(delimiter);
  if (process.platform !== "win32") {
    const file = folders.some((folder) => existsSync(join(folder, "bash"))) ? "bash" : "sh";
    const system = process.platform === "darwin" ? "macOS" : process.platform;
    return { file, flags: ["-c"], description: `${file} on ${system}` };
  }
  // The bash.exe on the PATH may be WSL's, so look for the one that is installed with git.
  const gitBash = folders
    .filter((folder) => existsSync(join(folder, "git.exe")))
    .flatMap((folder) => [join(folder, "..", "bin", "bash.exe"), join(folder, "..", "..", "bin", "bash.exe")])
    .find((file) => existsSync(file));
  if (gitBash) return { file: gitBash, flags: ["-c"], description: "Git Bash on Windows" };
  const flags = ["-NoProfile", "-NonInteractive", "-Command"];
  return { file: "powershell.exe", flags, description: "PowerShell on Windows" };
}

/** Runs a command at low priority, with no terminal and no input. Its processes are killed when this process dies. */
export const startProcessTree: typeof startOnPosix = (...args) =>
  process.platform === "win32" ? startOnWindows(args[0], args[1], args[2], args[3]) : startOnPosix(...args);

function startOnWindows(command: string, cwd: string, env: NodeJS.ProcessEnv, onOutput: OutputListener): ProcessTree {
  const launcher = startWindowsLauncher(findShell(), command, { cwd, env });
  lowerPriority(launcher);
  const streams = [launcher.stdout, launcher.stderr] as Readable[];
  const outputClosed = Promise.all(streams.map((stream) => waitForClose(stream.on("data", onOutput))));
  const launcherExit = waitForExitCode(launcher);
  const shellExit = new Promise<number>((resolve) => launcher.once("message", (code) => resolve(Number(code))));
  const waitForOutput = (): Promise<unknown> => Promise.race([outputClosed, setTimeout(PIPE_CLOSE_TIMEOUT_MS)]);
  const kill = async (): Promise<void> => {
    if (launcher.connected) launcher.disconnect();
    await launcherExit;
    await Promise.race([outputClosed, setTimeout(PIPE_CLOSE_TIMEOUT_MS, undefined, { ref: false })]);
  };
  return {
    exitCode: Promise.race([shellExit, launcherExit]).finally(waitForOutput),
    outputClosed,
    treeExited: launcherExit,
    kill,
  };
}

function startOnPosix(
  command: string,
  cwd: string,
  env: NodeJS.ProcessEnv,
  onOutput: OutputListener,
  extraPipeCount = 0,
): ProcessTree {
  // On macOS a large write to a named pipe can wait for ever, and /dev/stderr works on a socket.
  const namedPipe = process.platform === "darwin" ? undefined : createNamedPipe();
  let child: ChildProcess;
  try {
    child = spawn("/bin/sh", ["-c", buildPosixLauncherScript(), findShell().file, command], {
      cwd,
      env,
      stdio: [
        "ignore",
        namedPipe?.writer ?? "pipe",
        namedPipe?.writer ?? "ignore",
        ...Array<"pipe">(2 + extraPipeCount).fill("pipe"),
      ],
      detached: true,
    });
  } finally {
    if (namedPipe) closeSync(namedPipe.writer);
  }
  void lowerSessionPriority(child);
  const output = namedPipe?.reader ?? (child.stdout as Readable);
  const outputClosed = waitForClose(output.on("data", onOutput));
  // In one turn of the event loop, Node reads all that a pipe holds.
  const exitCode = waitForExitCode(child).finally(waitForWholeTurn);
  const watcherPipe = child.stdio[3] as Duplex;
  const watcherExited = waitForClose(watcherPipe);
  // Every process that the command starts inherits descriptor 4, so this pipe closes when the last one exits.
  const inheritedPipe = child.stdio[4] as Duplex;
  const treeExited = waitForClose(inheritedPipe);
  const kill = async (): Promise<void> => {
    watcherPipe.end();
    const timeout = setTimeout(PIPE_CLOSE_TIMEOUT_MS, undefined, { ref: false });
    await Promise.race([Promise.all([exitCode, watcherExited, treeExited]), timeout]);
    await waitForWholeTurn();
    for (const pipe of [watcherPipe, inheritedPipe, output]) pipe.destroy();
  };
  void Promise.all([exitCode, treeExited]).then(kill);
  return { exitCode, outputClosed, extraPipes: child.stdio.slice(5) as Duplex[], treeExited, kill };
}

/**
 * The script starts a watcher, and then the command. The watcher holds descriptor 3, a pipe from Superagent. When the
 * pipe closes, on purpose or by a crash, the watcher kills every process group of the session, its own last.
 */
function buildPosixLauncherScript(): string {
  const isMac = process.platform === "darwin";
  return `
( (
  trap '' HUP INT TERM
  read -r _ <&3
  ${isMac ? LIST_DESCENDANTS_SCRIPT : ""}
  kill -TERM 0
  for member in ${isMac ? "$members" : "$(pgrep -s 0)"}; do [ "$member" = $$ ] || kill -KILL "-$member"; done
  kill -KILL 0
) >/dev/null 2>&1 4>&- & )
${buildLowPriorityScript()}
exec $nice "$0" -c "$1" 2>&1 3<&-`;
}

/** Node's own pipes are sockets, on which a script's `> /dev/stderr` fails. */
function createNamedPipe(): { reader: Socket; writer: number } {
  const path = join(tmpdir(), `superagent-${randomUUID()}`);
  execFileSync("mkfifo", ["-m", "600", path], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
  const fd = openSync(path, openFlags.O_RDONLY | openFlags.O_NONBLOCK);
  const writer = openSync(path, openFlags.O_WRONLY);
  rmSync(path);
  return { reader: new Socket({ fd, writable: false }), writer };
}

/** Gives the code that a shell would: 128 plus the number of a fatal signal, or 127 if the program could not start. */
function waitForExitCode(child: ChildProcess): Promise<number> {
  return new Promise((resolve) => {
    child.on("error", () => resolve(127));
    child.on("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
  });
}

function waitForClose(pipe: Readable): Promise<void> {
  return new Promise((resolve) => pipe.on("error", resolve).on("close", resolve).resume());
}
