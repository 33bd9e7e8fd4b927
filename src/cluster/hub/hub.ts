import { setMaxListeners } from "node:events";
import type { Client } from "@temporalio/client";
import { systemClock } from "../../adapters/clock";
import { serveApi } from "../../api/transports/api-over-rpc";
import type { HubListenOptions } from "../../client/command-line/cluster-commands";
import { printToStderr } from "../../client/command-line/terminal";
import { createConfiguredChannels } from "../../host/channels";
import { startRuntime } from "../../host/runtime";
import { getErrorMessage } from "../../lib/errors";
import { runPeriodically } from "../../lib/loops";
import type { ServiceContext } from "../service";
import { PostgresDatabase } from "../store/database";
import { claimDatabase, openPostgresStorage, type StoreIdentity } from "../store/storage";
import { connectToTemporal } from "../temporal";
import { HubTokens, type TokenGrant } from "../tokens";
import { HubServer } from "./server";
import { TeamCoordinator } from "./team-coordinator";

/**
 * How often a standby tries to take over, and how often the active hub looks for revoked tokens. These queries also
 * keep the PostgreSQL session from timing out.
 */
const POLL_MS = 1000;

type HubState = "active" | "standby";

interface HubServiceOptions extends HubListenOptions {
  databaseUrl: string;
  onState: (state: HubState, address: string) => void;
}

interface HubDeps extends ServiceContext {
  server: HubServer;
  temporal: Client;
}

/** Runs `superagent serve` for a team. The hub is active while it holds PostgreSQL's lock, and otherwise a standby. */
export async function runHubService(context: ServiceContext, options: HubServiceOptions): Promise<void> {
  const server = await HubServer.open(options);
  let temporal: Client | undefined;
  try {
    temporal = await connectToTemporal(context.configuration.settings);
    await competeForLock({ ...context, server, temporal }, options);
  } finally {
    server.close();
    await temporal?.connection.close();
  }
}

/** An error at start-up ends the hub. After any later error, the hub becomes a standby and tries again. */
async function competeForLock(deps: HubDeps, { databaseUrl, onState }: HubServiceOptions): Promise<void> {
  const { signal } = deps;
  let state: HubState | undefined;
  const setState = (next: HubState): void => {
    if (next !== state) onState(next, deps.server.address);
    state = next;
  };
  let lastProblem = "";
  while (!signal.aborted) {
    let database: PostgresDatabase | undefined;
    try {
      database = await PostgresDatabase.open(databaseUrl);
      const identity = await claimDatabase(database, deps.paths.checkout);
      while (!(await database.tryLockForWriting())) {
        setState("standby");
        await systemClock.sleep(POLL_MS, signal);
        signal.throwIfAborted();
      }
      await runAsActiveHub(deps, database, identity, () => setState("active"));
      lastProblem = "";
      database.lostSignal.throwIfAborted();
    } catch (error) {
      if (error === signal.reason) return;
      if (state === undefined) throw error;
      if (getErrorMessage(error) !== lastProblem) printToStderr(`${getErrorMessage(error)} Trying again.`);
      lastProblem = getErrorMessage(error);
      setState("standby");
    } finally {
      await database?.close();
    }
    await systemClock.sleep(POLL_MS, signal);
  }
}

/** Starts a new runtime each time, because another hub may have written to the logs since this one was last active. */
async function runAsActiveHub(
  deps: HubDeps,
  database: PostgresDatabase,
  { id: storeId, repository }: StoreIdentity,
  onActive: () => void,
): Promise<void> {
  const { paths, configuration, server } = deps;
  const clock = systemClock;
  const ended = new AbortController();
  const signal = AbortSignal.any([deps.signal, database.lostSignal, ended.signal]);
  // Every running ticket listens to this signal.
  setMaxListeners(0, signal);
  // Clients are disconnected before their calls fail, so that they repeat those calls on the next hub.
  signal.addEventListener("abort", () => server.setActiveHub(undefined));
  const readGrants = async (): Promise<TokenGrant[]> => (await HubTokens.read(database)).grants;
  const disconnectRevoked = async (): Promise<void> => server.disconnectAllExcept(await readGrants());
  const polling = runPeriodically({ intervalMs: POLL_MS, clock, alert: () => undefined }, signal, disconnectRevoked);
  try {
    const storage = await openPostgresStorage(database);
    let team: TeamCoordinator | undefined;
    const runtime = await startRuntime({
      storage,
      clock,
      configuration: () => configuration,
      channels: createConfiguredChannels(paths, () => configuration),
      runsWork: true,
      device: (owner) => (team = new TeamCoordinator({ ...deps, storeId, storage, clock, signal }, owner)).backend,
    });
    if (!signal.aborted) {
      server.setActiveHub({
        repository,
        readGrants,
        accept(endpoint, peer, tokenName): void {
          if (endpoint === "api") serveApi(peer, runtime.serviceFor(tokenName));
          else if (endpoint === "loop") team?.acceptLoop(peer);
          else team?.acceptDevice(peer, tokenName);
        },
      });
      onActive();
    }
    await polling;
    await runtime.close();
  } finally {
    ended.abort();
  }
}
