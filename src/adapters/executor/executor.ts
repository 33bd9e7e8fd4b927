import type { Readable, Writable } from "node:stream";
import * as z from "zod";
import type { FileCall } from "../../domain/sessions/device-call";
import { JobProcesses, type JobSnapshot } from "../process/jobs";
import { spawnServer } from "../process/spawn-server";
import { editTextFile, readFilePage, readSourceFile, writeTextFile } from "./file-tools";
import { searchWorktree } from "./search";

export const ExecutorPaths = z.object({ worktree: z.string(), gitDir: z.string(), output: z.string() });
export type ExecutorPaths = z.infer<typeof ExecutorPaths>;

/** A program that speaks on its standard input and output. Ending `input` ends it. */
export interface ServerStreams {
  input: Writable;
  output: Readable;
}

/** All that touches a worktree on a model's behalf. It runs in this process, or inside the ticket's sandbox. */
export interface Executor {
  runFileCall(call: FileCall, signal: AbortSignal): Promise<string>;
  /** Undefined if the file is missing, or is not source code of an ordinary size. */
  readSourceFile(path: string): Promise<string | undefined>;
  startJob(job: string, command: string): Promise<void>;
  readJob(job: string, offset: number, stop: boolean): Promise<JobSnapshot>;
  /** Only whole lines, for a person who watches. */
  readJobLines(job: string, offset: number): Promise<JobSnapshot>;
  waitForJobEnd(job: string): Promise<void>;
  /** A first word of `node` is the Node that runs Superagent. */
  startServer(command: string[]): ServerStreams;
  /** Resolves once its processes are gone. */
  close(): Promise<void>;
}

export function createLocalExecutor(place: ExecutorPaths, env: NodeJS.ProcessEnv): Executor {
  const { worktree } = place;
  const jobs = new JobProcesses(place.output, env);
  const servers = new Set<() => Promise<void>>();
  return {
    runFileCall(call, signal): Promise<string> {
      switch (call.op) {
        case "read":
          return readFilePage(worktree, call);
        case "write":
          return writeTextFile(worktree, call);
        case "edit":
          return editTextFile(worktree, call);
        case "search":
          return searchWorktree(place, call, signal);
      }
    },
    readSourceFile: (path) => readSourceFile(worktree, path),
    startJob: (job, command) => Promise.resolve(jobs.start(job, command, worktree)),
    readJob: (job, offset, stop) => jobs.read(job, offset, stop),
    readJobLines: (job, offset) => Promise.resolve().then(() => jobs.readLines(job, offset)),
    waitForJobEnd: (job) => jobs.waitForExit(job),
    startServer(command): ServerStreams {
      const child = spawnServer(command, worktree, env);
      const gone = new Promise((resolve) => child.on("error", resolve).on("exit", resolve));
      const stop = async (): Promise<void> => {
        // Behind a batch file, the server is not this child. The end of its input ends it.
        child.stdin.destroy();
        child.kill("SIGKILL");
        await gone;
        servers.delete(stop);
      };
      servers.add(stop);
      child.stdin.on("error", () => undefined).on("close", () => void stop());
      return { input: child.stdin, output: child.stdout };
    },
    async close(): Promise<void> {
      await Promise.all([jobs.killAll(), ...[...servers].map((stop) => stop())]);
    },
  };
}
