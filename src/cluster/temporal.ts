import { readFile } from "node:fs/promises";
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
const RECONNECT_MS = 3000;

type TemporalLocation = Omit<TemporalQueue, "queue">;

export function readTemporalLocation(settings: Settings): TemporalLocation {
  return { address: settings["superagent.temporal.address"], namespace: settings["superagent.temporal.namespace"] };
}

/** A hub may say where Temporal is, but a key goes only to an address from this machine's own settings. */
async function loadConnectionOptions(
  settings: Settings,
  hubs?: TemporalLocation,
): Promise<TemporalLocation & { tls: boolean | TLSConfig; apiKey?: string }> {
  const own = readTemporalLocation(settings);
  const [tls, apiKey] = [settings["superagent.temporal.tls"], readVariable(process.env, TEMPORAL_KEY_VARIABLE)];
  const place = own.address || apiKey || !hubs ? own : hubs;
  if (!place.address)
    throw new UserError("Set SUPERAGENT_TEMPORAL_ADDRESS to Temporal's host and port, such as localhost:7233.");
  const { address, namespace } = place;
  if (typeof tls === "boolean") return { address, namespace, apiKey, tls: tls || apiKey !== undefined };
  const [ca, crt, key] = await Promise.all([tls.ca, tls.cert, tls.key].map(readPemFile));
  const clientCertPair = crt && key && { crt, key };
  return {
    address,
    namespace,
    apiKey,
    tls: { serverRootCACertificate: ca, clientCertPair, serverNameOverride: tls.serverName },
  };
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
  const connection = Connection.lazy({ ...options, channelArgs: { "grpc.max_reconnect_backoff_ms": RECONNECT_MS } });
  try {
    await connection.ensureConnected();
    await connection.workflowService.describeNamespace({ namespace: options.namespace });
    return new Client({ connection, namespace: options.namespace });
  } catch (error) {
    await connection.close();
    throw createConnectionError(options, error);
  }
}

let runtime: Runtime | undefined;

/** Polls a task queue until the signal is aborted. Activities that are under way are then left to be tried again. */
export async function pollTaskQueue(
  { settings, posting, onReady }: { settings: Settings; posting: TemporalQueue; onReady: () => void },
  work: Pick<WorkerOptions, "activities" | "workflowBundle" | "maxConcurrentActivityTaskExecutions">,
  signal: AbortSignal,
): Promise<void> {
  const telemetryOptions = { logging: { filter: { core: "ERROR", other: "ERROR" } } } as const;
  runtime ??= Runtime.install({ logger: new DefaultLogger("ERROR"), shutdownSignals: [], telemetryOptions });
  const options = await loadConnectionOptions(settings, posting);
  const refuse = (error: unknown): never => {
    throw createConnectionError(options, error);
  };
  const connection = await NativeConnection.connect(options).catch(refuse);
  try {
    const worker = await Worker.create({
      ...work,
      connection,
      namespace: options.namespace,
      taskQueue: posting.queue,
      // A cancellation comes with the answer to a heartbeat.
      maxHeartbeatThrottleInterval: HEARTBEAT_MS,
      // So long a workflow waits for the loop that has it in memory, which may be dead.
      stickyQueueScheduleToStartTimeout: "2 seconds",
    }).catch(refuse);
    onReady();
    await worker.runUntil(rejectOnAbort(new Promise(() => undefined), signal).catch(() => undefined));
  } finally {
    await connection.close();
  }
}

/**
 * Runs an activity's body. Temporal tries again after a lost connection. Any other error ends the run, as on one
 * machine, and only `report` is given its text.
 */
export async function runActivity<T>(
  work: (signal: AbortSignal) => Promise<T>,
  report: (reason: string) => Promise<void>,
): Promise<T> {
  const context = Context.current();
  const signal = context.cancellationSignal;
  const timer = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  try {
    return await rejectOnAbort(work(signal), signal);
  } catch (error) {
    if (signal.aborted) throw error;
    const isKnown =
      error instanceof DisconnectedError || [STALE_POSITION, RUN_IS_OVER].includes(getErrorMessage(error));
    const last = isKnown ? error : await report(getErrorMessage(error)).catch((unreported: unknown) => unreported);
    const passing = last instanceof DisconnectedError || getErrorMessage(last) === STALE_POSITION;
    throw ApplicationFailure.create({ message: passing ? getErrorMessage(last) : RUN_IS_OVER, nonRetryable: !passing });
  } finally {
    clearInterval(timer);
  }
}
