import type { Readable, Writable } from "node:stream";
import * as z from "zod";
import type { FileCall } from "../../domain/device";
import { edit, read, readWhole, write } from "./files";
import { Jobs, type Look } from "./jobs";
import { search } from "./search";
import { spawnServer } from "./spawn-server";

export const BenchPlace = z.object({ worktree: z.string(), gitDir: z.string(), output: z.string() });
export type BenchPlace = z.infer<typeof BenchPlace>;

/** A program that speaks on its standard input and output. Ending `input` ends it. */
export interface Server {
  input: Writable;
  output: Readable;
}

/** All that touches a worktree on a model's behalf. It runs in this process, or inside the ticket's sandbox. */
export interface Bench {
  file(call: FileCall, signal: AbortSignal): Promise<string>;
  /** Undefined if the file is missing, or is not source code of an ordinary size. */
  text(path: string): Promise<string | undefined>;
  start(job: string, command: string): Promise<void>;
  look(job: string, offset: number, stop: boolean): Promise<Look>;
  /** Only whole lines, for a person who watches. */
  lines(job: string, offset: number): Promise<Look>;
  end(job: string): Promise<void>;
  /** A first word of `node` is the Node that runs Superagent. */
  serve(command: string[]): Server;
  /** Resolves once its processes are gone. */
  close(): Promise<void>;
}

export function localBench(place: BenchPlace, env: NodeJS.ProcessEnv): Bench {
  const { worktree } = place;
  const jobs = new Jobs(place.output, env);
  const servers = new Set<() => Promise<void>>();
  return {
    file(call, signal): Promise<string> {
      switch (call.op) {
        case "read":
          return read(worktree, call);
        case "write":
          return write(worktree, call);
        case "edit":
          return edit(worktree, call);
        case "search":
          return search(place, call, signal);
      }
    },
    text: (path) => readWhole(worktree, path),
    start: (job, command) => Promise.resolve(jobs.start(job, command, worktree)),
    look: (job, offset, stop) => jobs.look(job, offset, stop),
    lines: (job, offset) => Promise.resolve().then(() => jobs.lines(job, offset)),
    end: (job) => jobs.end(job),
    serve(command): Server {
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
