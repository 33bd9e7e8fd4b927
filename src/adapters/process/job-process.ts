import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { JobOutput } from "./job-output";
import { JOB_TAG_VARIABLE, toJobTag } from "./process-table";
import { type ProcessTree, startProcessTree } from "./process-tree";

const MAX_OUTPUT_FOLDER_BYTES = 128_000_000;

/** A job's new output, and the offset from which to read next. A job with no exit code is still running. */
export interface JobSnapshot {
  text: string;
  offset: number;
  exitCode?: number;
}

/** A running or finished command, whose output goes to the file `ID.log` in the output folder. */
export class JobProcess {
  readonly output: JobOutput;
  readonly processes: ProcessTree;
  private exitCode: number | undefined;

  constructor(id: string, command: string, folders: { worktree: string; output: string }, env: NodeJS.ProcessEnv) {
    mkdirSync(folders.output, { recursive: true });
    deleteOldestOutput(folders.output);
    this.output = new JobOutput(join(folders.output, `${id}.log`));
    const taggedEnv = { ...env, [JOB_TAG_VARIABLE]: toJobTag(folders.output, id) };
    this.processes = startProcessTree(command, folders.worktree, taggedEnv, (bytes) => this.output.append(bytes));
    void this.processes.exitCode.then((code) => (this.exitCode = code));
    void this.processes.outputClosed.then(() => this.output.close());
  }

  async read(offset: number, stopFirst: boolean): Promise<JobSnapshot> {
    if (stopFirst) await this.processes.kill();
    return { exitCode: this.exitCode, ...this.output.readSince(offset) };
  }
}

function deleteOldestOutput(folder: string): void {
  const files = readdirSync(folder).map((name) => {
    const path = join(folder, name);
    const { size = 0, mtimeMs = 0 } = statSync(path, { throwIfNoEntry: false }) ?? {};
    return { path, size, mtimeMs };
  });
  let totalBytes = 0;
  for (const { path, size } of files.sort((a, b) => b.mtimeMs - a.mtimeMs)) {
    totalBytes += size;
    if (totalBytes > MAX_OUTPUT_FOLDER_BYTES) rmSync(path, { force: true });
  }
}
