import { type ChildProcess, spawn } from "node:child_process";

/**
 * The launcher starts the shell, reports its exit code, and stays while any process holds the shell's standard error.
 * When Superagent disconnects or dies, the launcher kills the shell's process tree, or the children of a shell that has
 * exited. It checks when those children were created, because Windows soon reuses a process id.
 */
const LAUNCHER_SCRIPT = `
const { spawn, spawnSync } = require("node:child_process");
const [input, file, ...args] = process.argv.slice(1);
delete process.env.ELECTRON_RUN_AS_NODE;
const started = new Date().toISOString();
let ended;
const shell = spawn(file, args, { stdio: [input, 1, "pipe"], windowsHide: true });
shell.stderr.pipe(process.stderr);
shell.on("error", () => process.exit(127));
shell.on("exit", (code) => {
  ended = new Date().toISOString();
  process.send(code ?? 1, () => {});
});
shell.on("close", (code) => process.stderr.write("", () => process.exit(code ?? 1)));
process.on("disconnect", () => {
  const children = "Get-CimInstance Win32_Process -Filter 'ParentProcessId=" + shell.pid + "'" +
    " | Where-Object { $_.CreationDate -ge [datetime]'" + started + "' -and $_.CreationDate -le [datetime]'" + ended + "' }" +
    " | ForEach-Object { taskkill /T /F /PID $_.ProcessId }";
  if (ended) spawnSync("powershell.exe", ["-NoProfile", "-NonInteractive", "-Command", children], { windowsHide: true });
  else spawnSync("taskkill", ["/T", "/F", "/PID", String(shell.pid)], { windowsHide: true });
  process.exit(137);
});`;

/**
 * Git Bash's programs lose their Windows parent, but keep their process group. A watcher kills that group when standard
 * input, a pipe from Superagent, closes. Descriptor 4 keeps the launcher's pipe open in all that the command starts.
 */
const BASH_PREFIX = `exec 3<&0 </dev/null 4>&2 2>&1; ( (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 4>&- & ); exec 3<&-; `;

/** The launcher process sends one IPC message, which is the shell's exit code. */
export function startWindowsLauncher(
  { file, flags }: { file: string; flags: string[] },
  command: string,
  { cwd, env }: { cwd: string; env: NodeJS.ProcessEnv },
): ChildProcess {
  const launcherArgs = file.endsWith("bash.exe")
    ? ["inherit", file, ...flags, BASH_PREFIX + command]
    : ["ignore", file, ...flags, command];
  return spawn(process.execPath, ["-e", LAUNCHER_SCRIPT, "--", ...launcherArgs], {
    cwd,
    env: { ...env, ELECTRON_RUN_AS_NODE: "1" },
    stdio: ["pipe", "pipe", "pipe", "ipc"],
    detached: true,
    windowsHide: true,
  });
}
