import { join } from "node:path";
import { makeFolder } from "../../adapters/disk/durable";
import { tryLock } from "../../adapters/disk/lock";
import { orAbort } from "../../domain/loop";
import { Refusal } from "../../domain/refusal";
import type { HubOptions } from "../../host/cluster";
import { runDevice } from "../device/daemon";
import { runHub } from "../hub/hub";
import { runLoop } from "../loop/loop";
import { Database } from "../postgres/database";
import { type Attached, type Service, together } from "../service";
import { Tokens } from "../tokens";
import { freePort, type Server, startPostgres, startTemporal } from "./servers";

const PERSON = "me";

export interface Trial {
  hub: string;
  token: string;
  database: string;
  temporal: string;
}

/** A whole cluster on this machine. Its history stays in the store's folder, for the next trial. */
export async function runTrial(service: Service, options: HubOptions, onReady: (trial: Trial) => void): Promise<void> {
  const folder = join(service.site.store, "trial");
  await makeFolder(folder);
  const lock = await tryLock(join(folder, "lock"));
  if (!lock) throw new Refusal("A trial of this repository is running already.");
  const servers: Server[] = [];
  try {
    for (const start of [startPostgres, startTemporal]) servers.push(await start(folder, await freePort()));
    const [database = "", temporal = ""] = servers.map(({ address }) => address);
    const { token, loopToken } = await makeTokens(database);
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
    const attached = async (signal: AbortSignal, key: string): Promise<Attached> => {
      const hub = { addresses: [await orAbort(address, signal)], token: key };
      return { ...service, configuration, signal, hub };
    };
    await together(service.signal, [
      (signal) =>
        runHub(
          { ...service, configuration, signal },
          { ...options, databaseUrl: database, onState: (_state, at) => listening(at) },
        ),
      async (signal) => runLoop(await attached(signal, loopToken), () => undefined),
      async (signal) =>
        runDevice(await attached(signal, token), {
          name: "trial",
          configurationOf: () => Promise.resolve(configuration),
          onReady: () => void address.then((hub) => onReady({ hub, token, database, temporal })),
        }),
      async (signal) => {
        await orAbort(Promise.race(servers.map(({ ended }) => ended)), signal);
        throw new Error(`PostgreSQL or Temporal has ended. Their logs are in ${folder}.`);
      },
    ]);
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
    await lock.close();
  }
}

async function makeTokens(url: string): Promise<{ token: string; loopToken: string }> {
  const database = await Database.open(url);
  try {
    const tokens = await Tokens.edit(database);
    return { token: await tokens.add(PERSON, "person"), loopToken: await tokens.add("trial-loop", "loop") };
  } finally {
    await database.close();
  }
}
