import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { JobOutput } from "./job-output";
import { type ProcessTree, startProcessTree } from "./process-tree";

/** Above this, a ticket's oldest output files are deleted when it starts another job. */
const MAX_FOLDER_BYTES = 128_000_000;

/** A job with no exit code is still running. */
export const JobSnapshot = z.object({ text: z.string(), offset: z.number(), exitCode: z.number().optional() });
export type JobSnapshot = z.infer<typeof JobSnapshot>;

interface JobProcess {
  tree: ProcessTree;
  output: JobOutput;
  exitCode?: number;
}

/** One ticket's commands. */
export class JobProcesses {
  private readonly jobs = new Map<string, JobProcess>();

  constructor(
    private readonly outputFolder: string,
    private readonly environment: NodeJS.ProcessEnv,
  ) {}

  start(id: string, command: string, cwd: string): void {
    mkdirSync(this.outputFolder, { recursive: true });
    this.makeRoom();
    const output = new JobOutput(join(this.outputFolder, `${id}.log`));
    const tree = startProcessTree(command, cwd, this.environment, (bytes) => output.append(bytes));
    const job: JobProcess = { tree, output };
    void tree.exitCode.then((code) => (job.exitCode = code));
    void tree.outputClosed.then(() => output.close());
    this.jobs.set(id, job);
  }

  async read(id: string, offset: number, stop: boolean): Promise<JobSnapshot> {
    const job = this.get(id);
    if (stop) await job.tree.kill();
    return { exitCode: job.exitCode, ...job.output.readSince(offset) };
  }

  readLines(id: string, offset: number): JobSnapshot {
    return this.get(id).output.readLinesSince(offset);
  }

  async waitForExit(id: string): Promise<void> {
    await this.get(id).tree.exitCode;
  }

  async killAll(): Promise<void> {
    await Promise.all([...this.jobs.values()].map(({ tree }) => tree.kill()));
  }

  private get(id: string): JobProcess {
    const job = this.jobs.get(id);
    if (!job) throw new Error(`There is no job ${id}.`);
    return job;
  }

  private makeRoom(): void {
    const files = readdirSync(this.outputFolder).map((name) => {
      const path = join(this.outputFolder, name);
      const { size = 0, mtimeMs = 0 } = statSync(path, { throwIfNoEntry: false }) ?? {};
      return { path, size, mtimeMs };
    });
    let total = 0;
    for (const { path, size } of files.sort((a, b) => b.mtimeMs - a.mtimeMs)) {
      total += size;
      if (total > MAX_FOLDER_BYTES) rmSync(path, { force: true });
    }
  }
}
