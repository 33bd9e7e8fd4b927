import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { urlToHttpOptions } from "node:url";
import type { Site } from "../../domain/verification/site";
import { rejectOnAbort } from "../../lib/abort";
import { UserError } from "../../lib/errors";
import { truncateMiddle } from "../../lib/text";
import { tryLockFile } from "../disk/lock";
import type { Executor } from "../executor/executor";
import type { Machine } from "../machine/machine";
import { describeRunaway } from "../machine/runaway";
import type { BuildTurn } from "../machine/turn-queue";
import { toJobTag } from "../process/process-table";
import type { RunEnvironment } from "../sandbox/run-environment";
import { requestOver } from "./request-over";

const SITE_JOB = "site";
/** About what a development server takes. */
const SITE_BYTES = 300_000_000;
const START_TIMEOUT_MS = 120_000;
const POLL_MS = 200;
const LOCK_POLL_MS = 500;
const MAX_OUTPUT_CHARACTERS = 2000;
/** Vite, Next.js and most others print their address after the word "Local". */
const PRINTED_ADDRESS = /\bLocal\b.*?http:\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+)(\/[\w./~-]*)?/;

/** The site did not start. The message has the cause, and the end of what its command printed. */
export class SiteError extends UserError {}

export interface RunningSite {
  /** Where it answers inside its sandbox. This is not the setting's address if the server has chosen another. */
  url: string;
  /** The HTTP status with which it first answered. */
  status: number;
  connect: () => Promise<Duplex>;
  /** Resolves when the command has ended, for whatever reason, with a text that says why. */
  ended: Promise<string>;
  stop: () => Promise<void>;
}

export interface SiteStartOptions {
  environment: RunEnvironment;
  machine: Machine;
  /** A ticket's id, or the name of another user of checks. */
  owner: string;
  turn?: BuildTurn;
  /** True if the site's address is only a guess, which the server's output may correct. */
  isGuess?: boolean;
  timeoutMs?: number;
  signal: AbortSignal;
}

/** Starts a site, and waits until it answers. If there is no sandbox, the caller must have the command approved. */
export async function startSite(site: Site, options: SiteStartOptions): Promise<RunningSite> {
  const { environment, machine, owner, signal } = options;
  await machine.waitForMemory(owner, SITE_BYTES, signal);
  return environment.whileOpen(async () => {
    const { executor, whyNoSandbox } = await environment.getProgramExecutor();
    // Only on Linux has a sandbox ports of its own.
    const hasOwnPorts = whyNoSandbox === undefined && process.platform === "linux";
    const lock = hasOwnPorts ? undefined : await lockMachinePorts(dirname(environment.folders.store), signal);
    return startAndWait(site, executor, options).finally(() => lock?.close());
  });
}

/** Two sites that started together would both find a port free, and one would take the other's answer for its own. */
async function lockMachinePorts(home: string, signal: AbortSignal): ReturnType<typeof tryLockFile> {
  const folder = join(home, "turns");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (;;) {
    const lock = await tryLockFile(join(folder, "sites.lock"));
    if (lock) return lock;
    await sleep(LOCK_POLL_MS, undefined, { signal });
  }
}

async function startAndWait(site: Site, executor: Executor, options: SiteStartOptions): Promise<RunningSite> {
  const { environment, timeoutMs = START_TIMEOUT_MS, signal } = options;
  const release = environment.keepOpen();
  const readOutput = async (stopFirst: boolean): Promise<string> =>
    (await executor.readJob(SITE_JOB, 0, stopFirst).catch(() => undefined))?.text ?? "";
  const stop = (): Promise<void> => readOutput(true).then(release);
  // What answers already may be the person's own server, or another ticket's.
  const isTaken = await isListening(executor, getPort(site.url));
  const { ended } = await launch(site, executor, options);

  const findUrl = async (): Promise<string> =>
    (isTaken || options.isGuess ? findPrintedUrl(await readOutput(false), site.url) : undefined) ?? site.url;
  const findAnswer = async (waiting: AbortSignal): Promise<Pick<RunningSite, "url" | "status">> => {
    for (;;) {
      const url = await findUrl();
      const isOurs = !isTaken || getPort(url) !== getPort(site.url);
      const status = isOurs ? await readStatus(executor, url, waiting).catch(() => undefined) : undefined;
      // A server may answer just before it prints its address.
      if (status !== undefined && url === (await findUrl())) return { url, status };
      await sleep(POLL_MS, undefined, { signal: waiting });
    }
  };
  const fail = async (cause: string): Promise<never> => {
    const output = truncateMiddle(await readOutput(false), MAX_OUTPUT_CHARACTERS, "[…]");
    const taken = isTaken ? ` Another program uses port ${getPort(site.url)}.` : "";
    throw new SiteError(`The site did not answer at ${site.url}. ${cause}${taken}\n${output}`.trim());
  };
  const settled = new AbortController();
  const timedOut = sleep(timeoutMs, `\`${site.command}\` was given ${timeoutMs / 1000} s.`, { signal: settled.signal });
  try {
    const outcome = await rejectOnAbort(Promise.race([findAnswer(settled.signal), ended, timedOut]), signal);
    if (typeof outcome === "string") return await fail(outcome);
    return { ...outcome, connect: () => executor.connect(getPort(outcome.url)), ended, stop };
  } catch (error) {
    await stop();
    throw error;
  } finally {
    settled.abort();
  }
}

async function launch(
  { command }: Site,
  executor: Executor,
  { environment, machine, owner, turn }: SiteStartOptions,
): Promise<Pick<RunningSite, "ended">> {
  await executor.startJob(SITE_JOB, command);
  let runaway: string | undefined;
  const ended = executor
    .waitForJobEnd(SITE_JOB)
    .then(() => executor.readJob(SITE_JOB, 0, false))
    .then(
      ({ exitCode }) => runaway ?? `\`${command}\` ended with exit code ${exitCode}.`,
      () => `\`${command}\` ended with its sandbox.`,
    );
  const tag = toJobTag(environment.folders.output, SITE_JOB);
  machine.watchCommand(owner, { tag, ended, turn, onRunaway: (found) => (runaway = describeRunaway(found)) });
  return { ended };
}

function getPort(url: string): number {
  return Number(new URL(url).port || 80);
}

function findPrintedUrl(output: string, expected: string): string | undefined {
  const [, port, path = ""] = PRINTED_ADDRESS.exec(output) ?? [];
  const url = `http://localhost:${port}${path.length > 1 ? path : new URL(expected).pathname.replace(/^\/$/, "")}`;
  return URL.canParse(url) ? url : undefined;
}

async function isListening(executor: Executor, port: number): Promise<boolean> {
  const connection = await executor.connect(port).catch(() => undefined);
  connection?.destroy();
  return connection !== undefined;
}

/** A development server may accept a connection at once, and answer only when it has built the page. */
async function readStatus(executor: Executor, url: string, signal: AbortSignal): Promise<number | undefined> {
  const connection = await executor.connect(getPort(url));
  return new Promise<number | undefined>((resolve, reject) => {
    requestOver(connection, { ...urlToHttpOptions(new URL(url)), headers: { accept: "text/html" }, signal })
      .on("response", (response) => resolve(response.on("error", () => undefined).statusCode))
      .on("error", reject)
      .end();
  }).finally(() => connection.destroy());
}
