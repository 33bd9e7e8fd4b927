import { readFile } from "node:fs/promises";
import { aborted } from "node:util";
import { ApplicationFailure, Context } from "@temporalio/activity";
import { Client, Connection, type TLSConfig } from "@temporalio/client";
import { DefaultLogger, NativeConnection, Runtime, Worker, type WorkerOptions } from "@temporalio/worker";
import { readVariable, TEMPORAL_KEY_VARIABLE } from "../config/environment";
import { expandHome } from "../config/repository-paths";
import type { Settings } from "../config/settings";
import { rejectOnAbort } from "../lib/abort";
import { getErrorMessage, UserError } from "../lib/errors";
import { DisconnectedError } from "../lib/rpc/peer";
import { STALE_POSITION, type TemporalQueue } from "./protocol";
import { RUN_IS_OVER } from "./workflow-contract";

const HEARTBEAT_MS = 2000;
/** By itself, gRPC waits up to two minutes between attempts after a long outage. */
const MAX_BACKOFF_MS = 3000;

type TemporalLocation = Omit<TemporalQueue, "queue">;
type TemporalAccess = TemporalLocation & { tls: boolean | TLSConfig; apiKey?: string };

export function readTemporalLocation(settings: Settings): TemporalLocation {
  return { address: settings["superagent.temporal.address"], namespace: settings["superagent.temporal.namespace"] };
}

/** A hub may say where Temporal is, but an API key is sent only to an address from this machine's own settings. */
async function loadConnectionOptions(settings: Settings, fromHub?: TemporalLocation): Promise<TemporalAccess> {
  const own = readTemporalLocation(settings);
  const tls = settings["superagent.temporal.tls"];
  const apiKey = readVariable(process.env, TEMPORAL_KEY_VARIABLE);
  const { address, namespace } = own.address || apiKey || !fromHub ? own : fromHub;
  if (!address)
    throw new UserError("Set SUPERAGENT_TEMPORAL_ADDRESS to Temporal's host and port, such as localhost:7233.");
  if (typeof tls === "boolean") return { address, namespace, apiKey, tls: tls || apiKey !== undefined };
  const [ca, crt, key] = await Promise.all([tls.ca, tls.cert, tls.key].map(readPemFile));
  const clientCertPair = crt && key && { crt, key };
  const tlsConfig = { serverRootCACertificate: ca, clientCertPair, serverNameOverride: tls.serverName };
  return { address, namespace, apiKey, tls: tlsConfig };
}

export async function readPemFile(path: string | undefined): Promise<Buffer | undefined> {
  if (path === undefined) return undefined;
  return readFile(expandHome(path)).catch((error: unknown) => {
    throw new UserError(`A file for TLS cannot be read: ${getErrorMessage(error)}`);
  });
}

function createConnectionError({ address, namespace }: TemporalLocation, error: unknown): UserError {
  return new UserError(
    `Temporal cannot be used at ${address}, namespace ${namespace} (${getErrorMessage(error)}). Check the superagent.temporal settings.`,
  );
}

export async function connectToTemporal(settings: Settings): Promise<Client> {
  const options = await loadConnectionOptions(settings);
  const connection = Connection.lazy({ ...options, channelArgs: { "grpc.max_reconnect_backoff_ms": MAX_BACKOFF_MS } });
  try {
    await connection.ensureConnected();
    await connection.workflowService.describeNamespace({ namespace: options.namespace });
    return new Client({ connection, namespace: options.namespace });
  } catch (error) {
    await connection.close();
    throw createConnectionError(options, error);
  }
}

/** Temporal's runtime can be installed only once, and `superagent trial` polls two queues in one process. */
let runtime: Runtime | undefined;

type PollOptions = { settings: Settings; queue: TemporalQueue; signal: AbortSignal; onReady: () => void };

/** Polls a task queue until the signal is aborted. Temporal later retries the activities that were under way. */
export async function pollTaskQueue(
  { settings, queue, signal, onReady }: PollOptions,
  work: Pick<WorkerOptions, "activities" | "workflowBundle" | "maxConcurrentActivityTaskExecutions">,
): Promise<void> {
  const telemetryOptions = { logging: { filter: { core: "ERROR", other: "ERROR" } } } as const;
  runtime ??= Runtime.install({ logger: new DefaultLogger("ERROR"), shutdownSignals: [], telemetryOptions });
  const options = await loadConnectionOptions(settings, queue);
  const throwConnectionError = (error: unknown): never => {
    throw createConnectionError(options, error);
  };
  const connection = await NativeConnection.connect(options).catch(throwConnectionError);
  try {
    const worker = await Worker.create({
      ...work,
      connection,
      namespace: options.namespace,
      taskQueue: queue.queue,
      // An activity learns of its cancellation only from the answer to a heartbeat.
      maxHeartbeatThrottleInterval: HEARTBEAT_MS,
      // A workflow waits only this long for the loop that has it in memory, since that loop may be dead.
      stickyQueueScheduleToStartTimeout: "2 seconds",
    }).catch(throwConnectionError);
    onReady();
    await worker.runUntil(aborted(signal, worker));
  } finally {
    await connection.close();
  }
}

/**
 * Runs an activity's body. Temporal retries after a lost connection or a stale position. Any other error ends the run,
 * as on one machine. Its text goes only to `reportFailure`, because an erasure cannot reach Temporal's history.
 */
export async function runActivity<T>(
  work: (signal: AbortSignal) => Promise<T>,
  reportFailure: (reason: string) => Promise<void>,
): Promise<T> {
  const context = Context.current();
  const signal = context.cancellationSignal;
  const timer = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  try {
    return await rejectOnAbort(work(signal), signal);
  } catch (error) {
    if (signal.aborted) throw error;
    const reason = getErrorMessage(error);
    const needsReport = !isRetryable(error) && reason !== RUN_IS_OVER;
    // If the report does not reach the hub, the activity is retried, so that the reason is not lost.
    const lastError = needsReport ? await reportFailure(reason).catch((reportError: unknown) => reportError) : error;
    const message = isRetryable(lastError) ? getErrorMessage(lastError) : RUN_IS_OVER;
    throw ApplicationFailure.create({ message, nonRetryable: !isRetryable(lastError) });
  } finally {
    clearInterval(timer);
  }
}

function isRetryable(error: unknown): boolean {
  return error instanceof DisconnectedError || getErrorMessage(error) === STALE_POSITION;
}
