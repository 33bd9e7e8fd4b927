import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { getErrorCode } from "../../lib/errors";

/** A job's processes inherit its tag in this variable. It finds them in a sandbox, and after their parent has ended. */
export const JOB_TAG_VARIABLE = "SUPERAGENT_JOB";
const JOB_TAG = new RegExp(`(?:^|[\\0 ])${JOB_TAG_VARIABLE}=(\\w+)`);
/** Linux counts processor time in hundredths of a second. */
const TICK_MS = 10;
/** A process that is seen between its fork and its exec still has its parent's variables. */
const TAG_READ_ATTEMPTS = 2;

export interface JobProcessSample {
  pid: number;
  tag: string;
  residentBytes: number;
  cpuMs: number;
  /** The process is using, or waiting for, a processor or the disk. */
  isActive: boolean;
}

/** Lists the live processes of all jobs on the machine. */
export type ReadJobProcesses = () => Promise<JobProcessSample[]>;

export function toJobTag(outputFolder: string, job: string): string {
  return createHash("sha256").update(join(outputFolder, job)).digest("hex").slice(0, 24);
}

export function canListProcesses(): boolean {
  return process.platform !== "win32";
}

/** The reader remembers processes by their ids, so it must be called every few seconds or be dropped. */
export function createJobProcessReader(): ReadJobProcesses {
  return process.platform === "linux" ? createProcReader() : readWithPs;
}

export function isProcessAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return getErrorCode(error) !== "ESRCH";
  }
}

/** Counts each page that processes share in equal parts. Only Linux can tell, and reading it is slow. */
export async function readProportionalBytes({ pid, residentBytes }: JobProcessSample): Promise<number> {
  if (process.platform !== "linux") return residentBytes;
  return (await readProcNumber(pid, "smaps_rollup", "Pss")) * 1024;
}

/** Includes what the process's ended children wrote. Returns 0 on any system but Linux. */
export function readWrittenBytes({ pid }: JobProcessSample): Promise<number> {
  return readProcNumber(pid, "io", "write_bytes");
}

async function readProcNumber(pid: number, file: string, field: string): Promise<number> {
  const text = await readFile(`/proc/${pid}/${file}`, "latin1").catch(() => "");
  return Number(new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(text)?.[1] ?? 0);
}

function createProcReader(): ReadJobProcesses {
  const ownStart = readProcStat(process.pid)?.startTicks ?? 0;
  const pageBytes = findPageBytes();
  let known = new Map<number, { tag?: string; attempts: number }>();
  return async () => {
    const current: typeof known = new Map();
    const samples: JobProcessSample[] = [];
    for (const pid of readdirSync("/proc").map(Number).filter(Boolean)) {
      const entry = known.get(pid) ?? { attempts: 0 };
      current.set(pid, entry);
      const stat = entry.tag || entry.attempts++ < TAG_READ_ATTEMPTS ? readProcStat(pid) : undefined;
      if (!stat || stat.startTicks <= ownStart) continue;
      // The parent's tag comes first, since a command may clear or change its children's variables.
      entry.tag ??= current.get(stat.parent)?.tag ?? known.get(stat.parent)?.tag ?? (await readTag(pid));
      const { state, pages, cpuMs } = stat;
      if (entry.tag && state !== "Z")
        samples.push({ pid, tag: entry.tag, residentBytes: pages * pageBytes, cpuMs, isActive: /[RD]/.test(state) });
    }
    known = current;
    return samples;
  };
}

async function readTag(pid: number): Promise<string | undefined> {
  return JOB_TAG.exec(await readFile(`/proc/${pid}/environ`, "latin1").catch(() => ""))?.[1];
}

/** Node does not tell the size of a page, which is a power of two. */
function findPageBytes(): number {
  const pages = readProcStat(process.pid)?.pages;
  return pages ? 2 ** Math.round(Math.log2(process.memoryUsage.rss() / pages)) : 4096;
}

/** This file never waits for a disk, and reading it synchronously costs a fraction of the time. See proc_pid_stat(5). */
function readProcStat(
  pid: number,
): { state: string; parent: number; cpuMs: number; startTicks: number; pages: number } | undefined {
  try {
    const text = readFileSync(`/proc/${pid}/stat`, "latin1");
    const [state = "", ...rest] = text.slice(text.lastIndexOf(")") + 2).split(" ");
    const field = (position: number): number => Number(rest[position - 4]);
    const cpuMs = (field(14) + field(15) + field(16) + field(17)) * TICK_MS;
    return { state, parent: field(4), cpuMs, startTicks: field(22), pages: field(24) };
  } catch {
    return undefined;
  }
}

/** With -E, the ps of macOS prints each process's variables after its command. */
async function readWithPs(): Promise<JobProcessSample[]> {
  const args = ["-xEww", "-o", "pid=,ppid=,rss=,time=,state=,command="];
  const { stdout } = await promisify(execFile)("/bin/ps", args, { maxBuffer: Infinity });
  const tags = new Map<string | undefined, string>();
  return stdout.split("\n").flatMap((line) => {
    const [pid, parent, kibibytes, time = "", state = ""] = line.trim().split(/\s+/, 5);
    const tag = tags.get(parent) ?? JOB_TAG.exec(line)?.[1];
    if (!tag || state.startsWith("Z")) return [];
    tags.set(pid, tag);
    const cpuMs = time.split(":").reduce((seconds, part) => seconds * 60 + Number(part), 0) * 1000;
    return { pid: Number(pid), tag, residentBytes: Number(kibibytes) * 1024, cpuMs, isActive: /^[RU]/.test(state) };
  });
}
