import { mkdir, open } from "node:fs/promises";
import { join } from "node:path";
import type { JobCall } from "../../domain/device";
import type { Entry } from "../../domain/session";
import { outputSince } from "./job-output";
import { type ProcessTree, startTree } from "./process-tree";

interface Job {
  tree: ProcessTree;
  ended: Promise<void>;
  exitCode?: number;
}

/** One ticket's commands. Their output goes straight to files, and so takes no memory. */
export class Jobs {
  private readonly jobs = new Map<string, Job>();

  constructor(private readonly outputFolder: string) {}

  async run(call: JobCall, cwd: string): Promise<Entry> {
    if (call.op === "start") {
      await this.start(call.job, call.command, cwd);
      return { kind: "started", call: call.call, job: call.job };
    }
    const job = this.jobs.get(call.job);
    if (call.op === "stop") await job?.tree.kill();
    // The status is taken before the output, so that the last words of a job that has ended are never missed.
    const status = call.op === "stop" ? `Job ${call.job} is stopped.` : statusOf(call, job);
    const { exitCode } = job ?? {};
    const ended = call.op === "stop" || !this.isLive(call.job);
    const output = await outputSince(this.outputOf(call.job), call.offset);
    const mark = { id: call.job, offset: output.offset, ended };
    if (call.call === undefined) return { kind: "note", text: `${status}\n${output.text}`.trim(), job: mark };
    const outcome = call.op === "look" && exitCode ? "error" : "ok";
    return {
      kind: "result",
      call: call.call,
      outcome,
      text: `${output.text}\n[${status}]`.replace(/^\n/, ""),
      job: mark,
    };
  }

  isLive(id: string): boolean {
    return this.jobs.has(id) && this.jobs.get(id)?.exitCode === undefined;
  }

  async end(id: string): Promise<void> {
    await this.jobs.get(id)?.ended;
  }

  async killAll(): Promise<void> {
    await Promise.all([...this.jobs.values()].map(({ tree }) => tree.kill()));
  }

  private async start(id: string, command: string, cwd: string): Promise<void> {
    if (this.jobs.has(id)) return;
    await mkdir(this.outputFolder, { recursive: true });
    const output = await open(this.outputOf(id), "w");
    try {
      const tree = startTree(command, cwd, output.fd);
      const job: Job = {
        tree,
        ended: tree.exit.then((code) => {
          job.exitCode = code;
        }),
      };
      this.jobs.set(id, job);
    } finally {
      await output.close();
    }
  }

  private outputOf(id: string): string {
    return join(this.outputFolder, `${id}.log`);
  }
}

function statusOf(call: JobCall, job: Job | undefined): string {
  if (!job) return `Job ${call.job} was ended while you were away. Start it again if you need it.`;
  if (job.exitCode === undefined) return `Still running as job ${call.job}.`;
  return call.call === undefined
    ? `Job ${call.job} ended with exit code ${job.exitCode}.`
    : `Exit code ${job.exitCode}.`;
}
