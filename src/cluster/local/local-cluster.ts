import { join } from "node:path";
import { makeFolderDurably } from "../../adapters/disk/durable";
import { tryLockFile } from "../../adapters/disk/lock";
import type { HubListenOptions } from "../../client/command-line/cluster-commands";
import { rejectOnAbort } from "../../lib/abort";
import { UserError } from "../../lib/errors";
import { runDeviceService } from "../device/daemon";
import { runHubService } from "../hub/hub";
import { runLoopService } from "../loop/loop";
import { type HubClientContext, runUntilOneEnds, type ServiceContext } from "../service";
import { PostgresDatabase } from "../store/database";
import { HubTokens } from "../tokens";
import { findFreePort, type LocalServer, startPostgres, startTemporal } from "./servers";

const PERSON = "me";

export interface LocalCluster {
  hub: string;
  token: string;
  database: string;
  temporal: string;
}

/** A whole cluster on this machine. Its history stays in the store's folder, for the next trial. */
export async function runLocalCluster(
  service: ServiceContext,
  options: HubListenOptions,
  onReady: (trial: LocalCluster) => void,
): Promise<void> {
  const folder = join(service.site.store, "trial");
  await makeFolderDurably(folder);
  const lock = await tryLockFile(join(folder, "lock"));
  if (!lock) throw new UserError("A trial of this repository is running already.");
  const servers: LocalServer[] = [];
  try {
    for (const start of [startPostgres, startTemporal]) servers.push(await start(folder, await findFreePort()));
    const [database = "", temporal = ""] = servers.map(({ address }) => address);
    const { token, loopToken } = await createTokens(database);
    const settings = {
      ...service.configuration.settings,
      "superagent.temporal.address": temporal,
      "superagent.temporal.namespace": "default",
      "superagent.temporal.tls": false,
      "superagent.device.repositories": [],
      "superagent.device.people": ["*"],
    };
    const configuration = { ...service.configuration, settings };
    let listening: (address: string) => void = () => undefined;
    const address = new Promise<string>((resolve) => (listening = resolve));
    const attached = async (signal: AbortSignal, key: string): Promise<HubClientContext> => {
      const hub = { addresses: [await rejectOnAbort(address, signal)], token: key };
      return { ...service, configuration, signal, hub };
    };
    await runUntilOneEnds(service.signal, [
      (signal) =>
        runHubService(
          { ...service, configuration, signal },
          { ...options, databaseUrl: database, onState: (_state, at) => listening(at) },
        ),
      async (signal) => runLoopService(await attached(signal, loopToken), () => undefined),
      async (signal) =>
        runDeviceService(await attached(signal, token), {
          name: "trial",
          loadCloneConfiguration: () => Promise.resolve(configuration),
          onReady: () => void address.then((hub) => onReady({ hub, token, database, temporal })),
        }),
      async (signal) => {
        await rejectOnAbort(Promise.race(servers.map(({ ended }) => ended)), signal);
        throw new Error(`PostgreSQL or Temporal has ended. Their logs are in ${folder}.`);
      },
    ]);
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
    await lock.close();
  }
}

async function createTokens(url: string): Promise<{ token: string; loopToken: string }> {
  const database = await PostgresDatabase.open(url);
  try {
    const tokens = await HubTokens.openForEditing(database);
    return { token: await tokens.add(PERSON, "person"), loopToken: await tokens.add("trial-loop", "loop") };
  } finally {
    await database.close();
  }
}
