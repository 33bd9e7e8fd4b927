import { join } from "node:path";
import { makeFolderDurably } from "../../adapters/disk/durable";
import { tryLockFile } from "../../adapters/disk/lock";
import type { HubListenOptions } from "../../client/command-line/cluster-commands";
import { rejectOnAbort } from "../../lib/abort";
import { UserError } from "../../lib/errors";
import { runDeviceService } from "../device/device";
import { runHubService } from "../hub/hub";
import { runLoopService } from "../loop/loop";
import { type HubClientContext, runUntilOneEnds, type ServiceContext } from "../service";
import { withDatabase } from "../store/database";
import { HubTokens } from "../tokens";
import { findFreePort, type LocalServer, startPostgres, startTemporal } from "./servers";

/** The addresses of the hub, PostgreSQL and Temporal, and a person's token for the hub. */
interface LocalCluster {
  hub: string;
  token: string;
  database: string;
  temporal: string;
}

/** Runs `superagent trial`: a whole cluster on this machine. Its history stays in the store's folder for next time. */
export async function runLocalCluster(
  context: ServiceContext,
  options: HubListenOptions,
  onReady: (cluster: LocalCluster) => void,
): Promise<void> {
  const folder = join(context.paths.store, "trial");
  await makeFolderDurably(folder);
  const lock = await tryLockFile(join(folder, "lock"));
  if (!lock) throw new UserError("A trial of this repository is running already.");
  const servers: LocalServer[] = [];
  try {
    for (const start of [startPostgres, startTemporal]) servers.push(await start(folder, await findFreePort()));
    const [database = "", temporal = ""] = servers.map(({ address }) => address);
    const { token, loopToken } = await withDatabase(database, async (opened) => {
      const tokens = await HubTokens.openForEditing(opened);
      return { token: await tokens.add("me", "person"), loopToken: await tokens.add("trial-loop", "loop") };
    });
    const settings = {
      ...context.configuration.settings,
      "superagent.temporal.address": temporal,
      "superagent.temporal.namespace": "default",
      "superagent.temporal.tls": false,
      "superagent.device.repositories": [],
      "superagent.device.people": ["*"],
    };
    const configuration = { ...context.configuration, settings };
    let resolveHub: (address: string) => void = () => undefined;
    const hubAddress = new Promise<string>((resolve) => (resolveHub = resolve));
    const hubOptions = { ...options, databaseUrl: database, onState: (_state: string, at: string) => resolveHub(at) };
    const waitForHub = async (signal: AbortSignal, token: string): Promise<HubClientContext> => {
      const hub = { addresses: [await rejectOnAbort(hubAddress, signal)], token };
      return { ...context, configuration, signal, hub };
    };
    await runUntilOneEnds(context.signal, [
      (signal) => runHubService({ ...context, configuration, signal }, hubOptions),
      async (signal) => runLoopService(await waitForHub(signal, loopToken), () => undefined),
      async (signal) =>
        runDeviceService(await waitForHub(signal, token), {
          name: "trial",
          loadCloneConfiguration: () => Promise.resolve(configuration),
          onReady: () => void hubAddress.then((hub) => onReady({ hub, token, database, temporal })),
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
