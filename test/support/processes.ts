import { existsSync, readdirSync, readFileSync } from "node:fs";

/** A command that appends its process id to a file and runs until it is killed, or for two minutes. */
export const sleeper = (pidFile) =>
  `node -e "require('fs').appendFileSync(process.argv[1], process.pid + '\\n'); setTimeout(() => {}, 120000)" "${pidFile}"`;

/** A command that runs until a file exists. */
export const waitFor = (file) => `while [ ! -e "${file}" ]; do sleep 0.05; done`;

export const pidsIn = (file) =>
  existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean).map(Number) : [];

const PF_EXITING = 4;

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    if (process.platform !== "linux") return true;
    // A process keeps its id while the kernel takes it down, and then until its parent collects it.
    const flags = Number(readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ")[6]);
    return (flags & PF_EXITING) === 0;
  } catch {
    return false;
  }
}

/** The ids of a repository's standby and background processes, on Linux. */
export const listBackgroundProcesses = (repo) =>
  readdirSync("/proc")
    .map(Number)
    .filter((pid) => {
      try {
        return pid > 0 && readFileSync(`/proc/${pid}/cmdline`, "utf8").endsWith(`/standby.js\0${repo}\0`);
      } catch {
        return false;
      }
    });
