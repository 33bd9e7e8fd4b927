import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

const SAVED_TMP_FOLDER = ".superagent-tmp";
const FIRST_POLL_MS = 25;
const MAX_POLL_MS = 2000;

/** What only exists while a Linux sandbox is open: its processes, and its /tmp, which is in memory. Used from inside. */
export class LinuxNamespace {
  private readonly ownProcesses = new Set(listProcessIds());
  private readonly mountedTmpEntries = new Set(readdirSync("/tmp"));
  private readonly savedTmp: string;

  /** Must be created before any command runs. `temporary` is the ticket's folder on disk. */
  constructor(temporary: string) {
    this.savedTmp = join(temporary, SAVED_TMP_FOLDER);
  }

  /** Also sees a daemon that has left its command's session, such as a database. */
  async waitUntilEmpty(): Promise<void> {
    const hasOtherProcess = (): boolean => listProcessIds().some((id) => !this.ownProcesses.has(id));
    for (let ms = FIRST_POLL_MS; hasOtherProcess(); ms = Math.min(2 * ms, MAX_POLL_MS)) await setTimeout(ms);
  }

  async saveTmp(): Promise<void> {
    const names = readdirSync("/tmp").filter((name) => !this.mountedTmpEntries.has(name));
    if (names.length === 0) return;
    rmSync(this.savedTmp, { recursive: true, force: true });
    mkdirSync(this.savedTmp);
    await promisify(execFile)("cp", ["-a", "--", ...names, this.savedTmp], { cwd: "/tmp" });
  }

  /** A failure leaves the files in the temporary folder, and must not keep the sandbox from starting. */
  async restoreTmp(): Promise<void> {
    if (!existsSync(this.savedTmp)) return;
    const script = 'cp -a "$0/." /tmp && rm -rf "$0"';
    await promisify(execFile)("/bin/sh", ["-c", script, this.savedTmp]).catch(() => undefined);
  }
}

function listProcessIds(): string[] {
  return readdirSync("/proc").filter((name) => /^\d+$/.test(name));
}
