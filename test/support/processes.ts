import { existsSync, readFileSync } from "node:fs";

/** A command that appends its process id to a file and runs until it is killed, or for two minutes. */
export const sleeper = (pidFile) =>
  `node -e "require('fs').appendFileSync(process.argv[1], process.pid + '\\n'); setTimeout(() => {}, 120000)" "${pidFile}"`;

/** A command that runs until a file exists. */
export const waitFor = (file) => `while [ ! -e "${file}" ]; do sleep 0.05; done`;

export const pidsIn = (file) =>
  existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean).map(Number) : [];

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // A process that has died still has its id until its parent collects it.
    return process.platform !== "linux" || !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
