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
import { claimDatabase, openPostgresStorage } from "../store/storage";
import { connectToTemporal, readTemporalLocation } from "../temporal";
import { HubTokens, type TokenGrant } from "../tokens";
import { HubServer } from "./server";
import { TeamCoordinator } from "./team-coordinator";

/** How often a standby tries to take over, and the active hub looks for revoked tokens. Either keeps its session alive. */
const POLL_MS = 1000;

export interface HubServiceOptions extends HubListenOptions {
  databaseUrl: string;
  onState: (state: "active" | "standby", address: string) => void;
}

/** Leads while it holds PostgreSQL's lock, and otherwise stands by. What is wrong at its start ends it; later trouble does not. */
export async function runHubService(service: ServiceContext, parts: HubServiceOptions): Promise<void> {
  const { signal } = service;
  const undo: (() => unknown)[] = [];
  try {
    const entrance = await HubServer.open(parts);
    undo.push(() => entrance.close());
    const client = await connectToTemporal(service.configuration.settings);
    undo.push(() => client.connection.close());
    let told: string | undefined;
    const tell = (state: "active" | "standby"): void => {
      if (state !== told) parts.onState(state, entrance.address);
      told = state;
    };
    let trouble = "";
    while (!signal.aborted) {
      let database: PostgresDatabase | undefined;
      try {
        database = await PostgresDatabase.open(parts.databaseUrl);
        const label = await claimDatabase(database, service.site.checkout);
        while (!(await database.tryLockForWriting())) {
          tell("standby");
          await systemClock.sleep(POLL_MS, signal);
          signal.throwIfAborted();
        }
        await runAsActiveHub(service, { database, label, entrance, client }, () => tell("active"));
        trouble = "";
        database.lostSignal.throwIfAborted();
      } catch (error) {
        if (error === signal.reason) return;
        if (told === undefined) throw error;
        if (getErrorMessage(error) !== trouble) printToStderr(`${(trouble = getErrorMessage(error))} Trying again.`);
        tell("standby");
      } finally {
        await database?.close();
      }
      await systemClock.sleep(POLL_MS, signal);
    }
  } finally {
    for (const step of undo) await step();
  }
}

interface ActiveHubDeps {
  database: PostgresDatabase;
  label: { id: string; repository: string };
  entrance: HubServer;
  client: Client;
}

/** Each term builds its view anew from the logs, since another hub may have written them. */
async function runAsActiveHub(
  service: ServiceContext,
  { database, label, entrance, client }: ActiveHubDeps,
  onActive: () => void,
): Promise<void> {
  const { site, configuration } = service;
  const over = new AbortController();
  const signal = AbortSignal.any([service.signal, database.lostSignal, over.signal]);
  // Each running ticket listens to it.
  setMaxListeners(0, signal);
  // This comes before any call fails, so that its caller takes it to the next hub.
  signal.addEventListener("abort", () => entrance.setActiveHub(undefined));
  const grants = async (): Promise<TokenGrant[]> => (await HubTokens.read(database)).grants;
  const polling = runPeriodically({ ms: POLL_MS, clock: systemClock, alert: () => undefined }, signal, async () =>
    entrance.disconnectAllExcept(await grants()),
  );
  try {
    const storage = await openPostgresStorage(database);
    const shared = {
      clock: systemClock,
      client,
      signal,
      id: label.id,
      temporal: readTemporalLocation(configuration.settings),
    };
    const parts = { ...shared, ...site, ...storage, secrets: () => configuration.secrets };
    let team: TeamCoordinator | undefined;
    const runtime = await startRuntime({
      storage,
      clock: systemClock,
      configuration: () => configuration,
      channels: createConfiguredChannels(site, () => configuration),
      runsWork: true,
      device: (owner) => (team = new TeamCoordinator(parts, owner)).execution,
    });
    if (!signal.aborted) {
      entrance.setActiveHub({
        repository: label.repository,
        readGrants: grants,
        accept(door, peer, name): void {
          if (door === "api") serveApi(peer, runtime.serviceFor(name));
          else if (door === "loop") team?.acceptLoop(peer);
          else team?.acceptDevice(peer, name);
        },
      });
      onActive();
    }
    await polling;
    await runtime.close();
  } finally {
    over.abort();
  }
}
