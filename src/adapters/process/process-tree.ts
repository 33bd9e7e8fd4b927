import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, constants as modes, existsSync, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { constants, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import type { Duplex, Readable } from "node:stream";
import { setImmediate, setTimeout } from "node:timers/promises";
import { startWindowsLauncher } from "./windows-launcher";

/** A process that has left the session with `setsid` can hold a pipe open for ever. */
const PIPE_CLOSE_TIMEOUT_MS = 2000;

export interface ProcessTree {
  /** The shell's exit code, once all that it printed has been passed on. What it started may live on. */
  exitCode: Promise<number>;
  /** Resolves when no more output will be passed on. */
  outputClosed: Promise<unknown>;
  /** Resolves once all of it is gone. */
  kill(): Promise<void>;
}

/** Apple's pgrep cannot list a session, so there the watcher lists its own group and all that descends from that. */
const LIST_DESCENDANTS_SCRIPT = `
  members= level=$(pgrep -g 0)
  while [ -n "$level" ]; do members="$members $level"; level=$(pgrep -P "$(echo $level | tr ' ' ,)"); done`;

/**
 * A watcher in the command's session holds descriptor 3, a pipe from the host. When that closes, on purpose or because
 * the host was killed, it kills every process group of the session, its own last.
 */
function buildPosixLauncherScript(): string {
  const onMac = process.platform === "darwin";
  return `
( (
  trap '' HUP INT TERM
  read -r _ <&3
  ${onMac ? LIST_DESCENDANTS_SCRIPT : ""}
  kill -TERM 0
  for member in ${onMac ? "$members" : "$(pgrep -s 0)"}; do [ "$member" = $$ ] || kill -KILL "-$member"; done
  kill -KILL 0
) >/dev/null 2>&1 4>&- & )
exec "$0" -c "$1" 2>&1 3<&-`;
}

interface Shell {
  file: string;
  flags: string[];
  /** For the Worker's prompt. */
  description: string;
}

export function findShell(): Shell {
  const folders = (process.env.PATH ?? "").split(delimiter);
  if (process.platform !== "win32") {
    const name = folders.some((folder) => existsSync(join(folder, "bash"))) ? "bash" : "sh";
    return {
      file: name,
      flags: ["-c"],
      description: `${name} on ${process.platform === "darwin" ? "macOS" : process.platform}`,
    };
  }
  // The bash.exe on the PATH may be WSL's, so go by the place of git's own.
  const gitBash = folders
    .filter((folder) => existsSync(join(folder, "git.exe")))
    .flatMap((folder) => [join(folder, "..", "bin", "bash.exe"), join(folder, "..", "..", "bin", "bash.exe")])
    .find((file) => existsSync(file));
  return gitBash
    ? { file: gitBash, flags: ["-c"], description: "Git Bash on Windows" }
    : {
        file: "powershell.exe",
        flags: ["-NoProfile", "-NonInteractive", "-Command"],
        description: "PowerShell on Windows",
      };
}

type OutputListener = (bytes: Buffer) => void;

/** Runs a command with no terminal and no input. It dies with this process. */
export function startProcessTree(
  command: string,
  cwd: string,
  env: NodeJS.ProcessEnv,
  onOutput: OutputListener,
): ProcessTree {
  return (process.platform === "win32" ? startOnWindows : startOnPosix)(command, cwd, env, onOutput);
}

function startOnWindows(command: string, cwd: string, env: NodeJS.ProcessEnv, onOutput: OutputListener): ProcessTree {
  const child = startWindowsLauncher(findShell(), command, { cwd, env });
  const streams = [child.stdout, child.stderr] as Readable[];
  const silent = Promise.all(streams.map((stream) => waitForClose(stream.on("data", onOutput))));
  const gone = waitForExitCode(child);
  const reported = new Promise<number>((resolve) => child.once("message", (code) => resolve(Number(code))));
  const exit = Promise.race([reported, gone]).finally(() => Promise.race([silent, setTimeout(PIPE_CLOSE_TIMEOUT_MS)]));
  return {
    exitCode: exit,
    outputClosed: silent,
    async kill(): Promise<void> {
      if (child.connected) child.disconnect();
      await gone;
      await Promise.race([silent, setTimeout(PIPE_CLOSE_TIMEOUT_MS, undefined, { ref: false })]);
    },
  };
}

function startOnPosix(command: string, cwd: string, env: NodeJS.ProcessEnv, onOutput: OutputListener): ProcessTree {
  // On macOS a large write to a named pipe can wait for ever, and /dev/stderr works on a socket.
  const pipe = process.platform === "darwin" ? undefined : createNamedPipe();
  let child: ChildProcess;
  try {
    child = spawn("/bin/sh", ["-c", buildPosixLauncherScript(), findShell().file, command], {
      cwd,
      env,
      stdio: ["ignore", pipe?.writer ?? "pipe", pipe?.writer ?? "ignore", "pipe", "pipe"],
      detached: true,
    });
  } finally {
    if (pipe) closeSync(pipe.writer);
  }
  const reader = pipe?.reader ?? (child.stdout as Readable);
  const silent = waitForClose(reader.on("data", onOutput));
  const exit = waitForExitCode(child).finally(drainPipes);
  const lifeline = child.stdio[3] as Duplex;
  const witness = child.stdio[4] as Duplex;
  const watcherGone = waitForClose(lifeline);
  // All that the command starts inherits descriptor 4, so it closes when the last of them has gone.
  const treeGone = waitForClose(witness);
  const kill = async (): Promise<void> => {
    lifeline.end();
    await Promise.race([
      Promise.all([exit, watcherGone, treeGone]),
      setTimeout(PIPE_CLOSE_TIMEOUT_MS, undefined, { ref: false }),
    ]);
    await drainPipes();
    for (const pipe of [lifeline, witness, reader]) pipe.destroy();
  };
  void Promise.all([exit, treeGone]).then(kill);
  return { exitCode: exit, outputClosed: silent, kill };
}

/** Node's own pipes are sockets, on which a script's `> /dev/stderr` fails. */
function createNamedPipe(): { reader: Socket; writer: number } {
  const path = join(tmpdir(), `superagent-${randomUUID()}`);
  execFileSync("mkfifo", ["-m", "600", path], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
  const fd = openSync(path, modes.O_RDONLY | modes.O_NONBLOCK);
  const writer = openSync(path, modes.O_WRONLY);
  rmSync(path);
  return { reader: new Socket({ fd, writable: false }), writer };
}

/** One whole turn of the event loop reads all that a pipe holds. */
async function drainPipes(): Promise<void> {
  await setImmediate();
  await setImmediate();
}

/** As a shell reports it: 128 plus the number of a fatal signal, and 127 for a program that could not start. */
function waitForExitCode(child: ChildProcess): Promise<number> {
  return new Promise((resolve) => {
    child.on("error", () => resolve(127));
    child.on("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
  });
}

function waitForClose(pipe: Readable): Promise<void> {
  return new Promise((resolve) => pipe.on("error", resolve).on("close", resolve).resume());
}
