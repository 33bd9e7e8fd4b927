import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { JobOutput } from "./job-output";
import { type ProcessTree, startTree } from "./process-tree";

/** Above this, a ticket's oldest output files are deleted when it starts another job. */
const MAX_FOLDER_BYTES = 128_000_000;

/** A job with no exit code is still running. */
export const Look = z.object({ text: z.string(), offset: z.number(), exitCode: z.number().optional() });
export type Look = z.infer<typeof Look>;

interface Job {
  tree: ProcessTree;
  output: JobOutput;
  exitCode?: number;
}

/** One ticket's commands. */
export class Jobs {
  private readonly jobs = new Map<string, Job>();

  constructor(
    private readonly outputFolder: string,
    private readonly environment: NodeJS.ProcessEnv,
  ) {}

  start(id: string, command: string, cwd: string): void {
    mkdirSync(this.outputFolder, { recursive: true });
    this.makeRoom();
    const output = new JobOutput(join(this.outputFolder, `${id}.log`));
    const tree = startTree(command, cwd, this.environment, (bytes) => output.add(bytes));
    const job: Job = { tree, output };
    void tree.exit.then((code) => (job.exitCode = code));
    void tree.silent.then(() => output.close());
    this.jobs.set(id, job);
  }

  async look(id: string, offset: number, stop: boolean): Promise<Look> {
    const job = this.get(id);
    if (stop) await job.tree.kill();
    return { exitCode: job.exitCode, ...job.output.since(offset) };
  }

  lines(id: string, offset: number): Look {
    return this.get(id).output.linesSince(offset);
  }

  async end(id: string): Promise<void> {
    await this.get(id).tree.exit;
  }

  async killAll(): Promise<void> {
    await Promise.all([...this.jobs.values()].map(({ tree }) => tree.kill()));
  }

  private get(id: string): Job {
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
