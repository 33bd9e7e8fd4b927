import { type ChildProcess, fork } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { lowerPriority } from "../process/priority";
import { type GitCommand, type GitControls, type GitOutcome, spawnGit } from "./spawn-git";

const IDLE_MS = 30_000;

export type GitHelperRequest = { id: number } & (
  { kind: "run"; command: GitCommand; wantsOutput: boolean } | { kind: "abort" }
);
export type GitHelperAnswer = { id: number } & (
  { kind: "output"; bytes: Buffer } | { kind: "ended"; outcome: GitOutcome } | { kind: "error"; error: unknown }
);

interface RunningGit extends GitControls {
  resolve: (outcome: GitOutcome) => void;
  reject: (error: unknown) => void;
}

/**
 * Starts git from a small process, which exists only while there is use for it. Starting a process blocks the thread
 * for longer the more memory the parent has, and a long-running host has a lot.
 */
export class GitHelper {
  private helper: ChildProcess | undefined;
  private readonly running = new Map<number, RunningGit>();
  private lastId = 0;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(private readonly program: string) {}

  readonly run = async (command: GitCommand, { signal, onOutput }: GitControls): Promise<GitOutcome> => {
    signal?.throwIfAborted();
    // VS Code deletes the extension's folder after an update.
    if (!this.helper && !existsSync(this.program)) return spawnGit(command, { signal, onOutput });
    clearTimeout(this.idleTimer);
    const helper = (this.helper ??= this.start());
    helper.channel?.ref();
    const id = ++this.lastId;
    const send = (request: GitHelperRequest): void => void helper.send(request, () => undefined);
    const abort = (): void => send({ id, kind: "abort" });
    signal?.addEventListener("abort", abort);
    try {
      return await new Promise((resolve, reject) => {
        this.running.set(id, { resolve, reject, onOutput });
        send({ id, kind: "run", command, wantsOutput: onOutput !== undefined });
      });
    } finally {
      signal?.removeEventListener("abort", abort);
      this.running.delete(id);
      if (this.running.size === 0) this.becomeIdle();
    }
  };

  private becomeIdle(): void {
    this.helper?.channel?.unref();
    this.idleTimer = setTimeout(() => this.stop(), IDLE_MS).unref();
  }

  private start(): ChildProcess {
    const helper = fork(this.program, {
      cwd: dirname(this.program),
      // The helper opens no connection, and extra certificates triple Node's start-up time.
      env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ELECTRON_RUN_AS_NODE: "1" },
      execArgv: ["--max-semi-space-size=1"],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    const failAll = (cause?: Error): void => {
      if (this.helper !== helper) return;
      this.helper = undefined;
      for (const { reject } of this.running.values()) reject(new Error("The process that runs git ended.", { cause }));
    };
    lowerPriority(helper);
    helper.unref();
    helper.on("message", (answer: GitHelperAnswer) => this.receive(answer));
    return helper.on("error", failAll).on("disconnect", failAll);
  }

  private receive(answer: GitHelperAnswer): void {
    const git = this.running.get(answer.id);
    if (answer.kind === "output") git?.onOutput?.(answer.bytes);
    else if (answer.kind === "ended") git?.resolve(answer.outcome);
    else git?.reject(answer.error);
  }

  private stop(): void {
    const { helper } = this;
    this.helper = undefined;
    helper?.disconnect();
  }
}
