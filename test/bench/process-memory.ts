import { readdirSync, readFileSync } from "node:fs";
import { onTestFinished } from "vitest";

const MIN_SAMPLE_INTERVAL_MS = 2000;
/** Reading the PSS of hundreds of processes is slow, and must leave the cores to the work that is timed. */
const PAUSE_RATIO = 20;

function readProc(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

/** Lists these processes and their descendants. PSS counts a page that several processes share only once in all. */
export function listProcessTree(roots) {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const parents = pids.map((pid) => [Number(pid), Number(readProc(pid, "stat").split(") ").at(-1).split(" ")[1])]);
  const tree = [...roots];
  for (const member of tree) tree.push(...parents.flatMap(([pid, parent]) => (parent === member ? [pid] : [])));
  return tree.map((pid) => ({
    command: readProc(pid, "cmdline"),
    pssMB: (Number(/^Pss:\s+(\d+)/m.exec(readProc(pid, "smaps_rollup"))?.[1] ?? 0) * 1024) / 1e6,
  }));
}

export const sumPssMB = (processes) => processes.reduce((sum, { pssMB }) => sum + pssMB, 0);

/** Returns a function that ends the sampling, and gives the peak. More processes may be added to `roots` meanwhile. */
export function samplePeakPssMB(roots) {
  let peak = 0;
  let timer;
  const sample = () => {
    const startMs = performance.now();
    peak = Math.max(peak, sumPssMB(listProcessTree(roots)));
    timer = setTimeout(sample, Math.max(MIN_SAMPLE_INTERVAL_MS, PAUSE_RATIO * (performance.now() - startMs)));
  };
  sample();
  onTestFinished(() => clearTimeout(timer));
  return () => (clearTimeout(timer), peak);
}
