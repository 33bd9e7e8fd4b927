import type { Duplex, Readable, Writable } from "node:stream";
import type { FileCall } from "../../domain/sessions/device-call";
import { readSourceFile } from "../disk/read-files";
import type { WorktreePaths } from "../git/run-git";
import { connectToLocalPort } from "../process/connect-port";
import { JobProcess, type JobSnapshot } from "../process/job-process";
import { spawnServer } from "../process/spawn-server";
import { editTextFile, readFilePage, writeTextFile } from "./file-tools";
import { searchWorktree } from "./search";

export interface ExecutorPaths extends WorktreePaths {
  /** The folder for the jobs' output files. */
  output: string;
}

/** The standard input and output of a server program. Closing `input` ends the program. */
export interface ServerStreams {
  input: Writable;
  output: Readable;
}

/** Runs a model's file operations, jobs and language servers in a worktree: in this process, or inside a sandbox. */
export interface Executor {
  runFileCall(call: FileCall, signal: AbortSignal): Promise<string>;
  readSourceFile(path: string): Promise<string | undefined>;
  startJob(id: string, command: string): Promise<void>;
  readJob(id: string, offset: number, stopFirst: boolean): Promise<JobSnapshot>;
  /** Returns only whole lines, for a person who watches the job. */
  readJobLines(id: string, offset: number): Promise<JobSnapshot>;
  waitForJobEnd(id: string): Promise<void>;
  startServer(command: string[]): ServerStreams;
  /** Connects to a port on which one of the jobs listens. */
  connect(port: number): Promise<Duplex>;
  /** Resolves when the jobs so far have ended, and so have the processes that they left running. */
  waitUntilEmpty(): Promise<void>;
  /** Resolves when all jobs and servers are gone. */
  close(): Promise<void>;
}

export function createLocalExecutor(paths: ExecutorPaths, env: NodeJS.ProcessEnv): Executor {
  const { worktree } = paths;
  const jobs = new Map<string, JobProcess>();
  const serverStoppers = new Set<() => Promise<void>>();
  const getJob = async (id: string): Promise<JobProcess> =>
    jobs.get(id) ?? Promise.reject(new Error(`There is no job ${id}.`));
  return {
    runFileCall(call, signal): Promise<string> {
      if (call.op === "read") return readFilePage(worktree, call);
      if (call.op === "write") return writeTextFile(worktree, call);
      if (call.op === "edit") return editTextFile(worktree, call);
      return searchWorktree(paths, call, signal);
    },
    readSourceFile: (path) => readSourceFile(worktree, path),
    startJob: (id, command) => Promise.resolve(void jobs.set(id, new JobProcess(id, command, paths, env))),
    readJob: async (id, offset, stopFirst) => (await getJob(id)).read(offset, stopFirst),
    readJobLines: async (id, offset) => (await getJob(id)).output.readLinesSince(offset),
    async waitForJobEnd(id): Promise<void> {
      const job = await getJob(id);
      await job.processes.exitCode;
    },
    startServer(command): ServerStreams {
      const child = spawnServer(command, worktree, env);
      const exited = new Promise((resolve) => child.on("error", resolve).on("exit", resolve));
      const stop = async (): Promise<void> => {
        // A server that a batch file started survives the kill of this child, but exits when its input closes.
        child.stdin.destroy();
        child.kill("SIGKILL");
        await exited;
        serverStoppers.delete(stop);
      };
      serverStoppers.add(stop);
      child.stdin.on("error", () => undefined).on("close", () => void stop());
      return { input: child.stdin, output: child.stdout };
    },
    connect: connectToLocalPort,
    async waitUntilEmpty(): Promise<void> {
      await Promise.all([...jobs.values()].map((job) => job.processes.treeExited));
    },
    async close(): Promise<void> {
      const jobsKilled = [...jobs.values()].map((job) => job.processes.kill());
      await Promise.all([...jobsKilled, ...[...serverStoppers].map((stop) => stop())]);
    },
  };
}
