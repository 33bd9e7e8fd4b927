import { setMaxListeners } from "node:events";
import type { Client } from "@temporalio/client";
import { systemClock } from "../../adapters/clock";
import { offer } from "../../api/socket";
import { every } from "../../domain/loop";
import { messageOf } from "../../domain/refusal";
import { channelsOf } from "../../host/channels";
import type { HubOptions } from "../../host/cluster";
import { startRuntime } from "../../host/runtime";
import { remark } from "../../host/terminal";
import { Database } from "../postgres/database";
import { claim, openStorage } from "../postgres/storage";
import type { Service } from "../service";
import { connectClient, placeIn } from "../temporal";
import { type Grant, Tokens } from "../tokens";
import { Entrance } from "./entrance";
import { Team } from "./team";

/** How often a standby tries to take over, and the active hub looks for revoked tokens. Either keeps its session alive. */
const POLL_MS = 1000;

export interface HubParts extends HubOptions {
  databaseUrl: string;
  onState: (state: "active" | "standby", address: string) => void;
}

/** Leads while it holds PostgreSQL's lock, and otherwise stands by. What is wrong at its start ends it; later trouble does not. */
export async function runHub(service: Service, parts: HubParts): Promise<void> {
  const { signal } = service;
  const undo: (() => unknown)[] = [];
  try {
    const entrance = await Entrance.open(parts);
    undo.push(() => entrance.close());
    const client = await connectClient(service.configuration.settings);
    undo.push(() => client.connection.close());
    let told: string | undefined;
    const tell = (state: "active" | "standby"): void => {
      if (state !== told) parts.onState(state, entrance.address);
      told = state;
    };
    let trouble = "";
    while (!signal.aborted) {
      let database: Database | undefined;
      try {
        database = await Database.open(parts.databaseUrl);
        const label = await claim(database, service.site.checkout);
        while (!(await database.tryToLead())) {
          tell("standby");
          await systemClock.sleep(POLL_MS, signal);
          signal.throwIfAborted();
        }
        await lead(service, { database, label, entrance, client }, () => tell("active"));
        trouble = "";
        database.lost.throwIfAborted();
      } catch (error) {
        if (error === signal.reason) return;
        if (told === undefined) throw error;
        if (messageOf(error) !== trouble) remark(`${(trouble = messageOf(error))} Trying again.`);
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

interface Term {
  database: Database;
  label: { id: string; repository: string };
  entrance: Entrance;
  client: Client;
}

/** Each term builds its view anew from the logs, since another hub may have written them. */
async function lead(
  service: Service,
  { database, label, entrance, client }: Term,
  onActive: () => void,
): Promise<void> {
  const { site, configuration } = service;
  const over = new AbortController();
  const signal = AbortSignal.any([service.signal, database.lost, over.signal]);
  // Each running ticket listens to it.
  setMaxListeners(0, signal);
  // This comes before any call fails, so that its caller takes it to the next hub.
  signal.addEventListener("abort", () => entrance.receive(undefined));
  const grants = async (): Promise<Grant[]> => (await Tokens.read(database)).grants;
  const polling = every({ ms: POLL_MS, clock: systemClock, alert: () => undefined }, signal, async () =>
    entrance.keepOnly(await grants()),
  );
  try {
    const storage = await openStorage(database);
    const shared = { clock: systemClock, client, signal, id: label.id, temporal: placeIn(configuration.settings) };
    const parts = { ...shared, ...site, ...storage, secrets: () => configuration.secrets };
    let team: Team | undefined;
    const runtime = await startRuntime({
      storage,
      clock: systemClock,
      configuration: () => configuration,
      channels: channelsOf(site, () => configuration),
      working: true,
      device: (owner) => (team = new Team(parts, owner)).execution,
    });
    if (!signal.aborted) {
      entrance.receive({
        repository: label.repository,
        grants,
        admit(door, peer, name): void {
          if (door === "api") offer(peer, runtime.serviceFor(name));
          else if (door === "loop") team?.admitLoop(peer);
          else team?.admitDevice(peer, name);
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
