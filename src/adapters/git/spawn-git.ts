import { setTimeout } from "node:timers/promises";
import { simpleGit } from "simple-git";
import { waitForOwnTurn } from "../../lib/event-loop";

const IDLE_TIMEOUT_MS = 300_000;
const HOOK_EXIT_TIMEOUT_MS = 20_000;

export interface GitCommand {
  folder: string;
  args: string[];
  config: string[];
  env: Record<string, string>;
  input: string | Buffer | undefined;
  runsHook: boolean | undefined;
}

export interface GitControls {
  signal?: AbortSignal;
  onOutput?: (bytes: Buffer) => void;
}

export interface GitOutcome {
  output: string;
  failure?: { exitCode: number; stderr: string };
}

/** The only function that starts git. It resolves also when git fails or is aborted. */
export async function spawnGit(command: GitCommand, { signal, onOutput }: GitControls): Promise<GitOutcome> {
  const { folder, args, config, env, input, runsHook } = command;
  // Starting a process blocks the thread.
  await waitForOwnTurn();
  let failure: GitOutcome["failure"];
  let stderrClosed: Promise<unknown> = Promise.resolve();
  const client = simpleGit({
    baseDir: folder,
    config,
    allowConfig: config.map((setting) => setting.slice(0, setting.indexOf("="))),
    allowEnvironment: Object.keys(env),
    abort: signal,
    timeout: runsHook ? undefined : { block: IDLE_TIMEOUT_MS },
    input: () => input,
    // By itself, simple-git treats a failure that prints nothing as a success.
    errors(error, { exitCode, stdErr }) {
      if (exitCode !== 0) failure = { exitCode, stderr: Buffer.concat(stdErr).toString().trim() };
      return error;
    },
  })
    .env(env)
    .outputHandler((_command, stdout, stderr) => {
      if (onOutput) stdout.on("data", onOutput);
      // simple-git waits 50 ms for late output after a command that has printed nothing, unless it has seen a chunk.
      stdout.on("end", () => stderr.emit("data", Buffer.alloc(0)));
      stderrClosed = new Promise((resolve) => stderr.on("close", resolve));
    });
  const output = await client.raw(args).catch((error: unknown) => {
    if (!failure && !signal?.aborted) throw error;
    return "";
  });
  // An interrupted git exits at once, but its hook has exited only when the pipe that they share closes.
  if (runsHook && (failure ?? signal?.aborted))
    await Promise.race([stderrClosed, setTimeout(HOOK_EXIT_TIMEOUT_MS, undefined, { ref: false })]);
  return { output, failure };
}
