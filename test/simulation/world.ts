import { openStoreFolder } from "../../src/adapters/disk/store-folder";
import { buildConfiguration } from "../../src/config/configuration";
import { Settings } from "../../src/config/settings";
import { startRuntime } from "../../src/host/runtime";
import { Journal } from "../../src/store/journal";
import { between, random, seed } from "./chance";
import { Chat } from "./chat";
import { BASE, simulatedDevice } from "./device";
import { cutPower, mount } from "./disk";
import { Repository } from "./landing";
import { Time } from "./time";

export const NO_FAULTS = { crash: 0, disk: 0, device: 0, chat: 0, model: 0 };

Math.random = random;
/** The runtime shows its journal to nobody, so this notes each one as it is opened. */
export const openJournal = Journal.open;
let openingHost;
Journal.open = async (...args) => {
  const [host, journal] = [openingHost, await openJournal(...args)];
  // A later journal of the same host belongs to the replay of a draft.
  host.journal ??= journal;
  return journal;
};

/** The real runtime, one process after another, on a simulated disk, device and chat service. */
export class World {
  time = new Time();
  chat = new Chat(this);
  files = new Map();
  edits = new Map();
  repository = new Repository(BASE.commit);
  hosts = [];
  writes = 0;
  faults = NO_FAULTS;
  counts = {};
  observe = () => {};

  constructor(number) {
    seed(number);
    mount(this);
  }

  /** The process that answers calls, if one does. */
  get host() {
    const host = this.hosts.at(-1);
    return host?.service && !host.dead ? host : undefined;
  }

  count(what, value) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
    return value;
  }

  /** `createModel` makes each process's model from its clock. */
  boot(settings, createModel) {
    this.restart = () => this.time.after(between(10, 2000), () => this.boot(settings, createModel));
    const host = { dead: false };
    host.death = new Promise((resolve) => (host.die = resolve));
    host.clock = this.time.clockOf(host);
    const configuration = buildConfiguration(Settings.parse(settings), createModel(host.clock));
    const channels = {
      settings: () => ({ people: {}, bots: [], investigate: [], pollSeconds: 30, maxRounds: 5, remote: "origin" }),
      listEnabled: () => [{ name: "slack", version: "1", pollMs: 30_000, open: () => this.chat.channelOf(host) }],
    };
    const deps = {
      device: simulatedDevice(this, host),
      clock: host.clock,
      configuration: () => configuration,
      channels,
      runsWork: true,
    };
    openingHost = host;
    openStoreFolder(`/${this.hosts.push(host) - 1}/store`, "shop")
      .then((storage) => startRuntime({ ...deps, storage }))
      .then(
        ({ service }) => (host.service = service),
        (error) => (/is full/.test(error.message) ? this.crash() : this.observe("unopenable", error)),
      );
  }

  crash() {
    const host = this.hosts.at(-1);
    if (host.dead) return;
    this.count("crashes");
    host.dead = true;
    host.die();
    this.chat.inbox = undefined;
    cutPower(this.files);
    this.restart();
  }

  /** Calls the API as a client does: waits for a host, and rejects if the host refuses or dies first. */
  async call(name, input = {}) {
    while (!this.host) await this.time.wait(500);
    const { service, death } = this.host;
    return Promise.race([service.call(name, input), death.then(() => Promise.reject(new Error("The host has gone.")))]);
  }

  /** Frees the databases, which the garbage collector cannot. */
  end() {
    for (const host of this.hosts) {
      host.dead = true;
      host.journal?.snapshot.sql.close();
    }
  }
}

export function completion(calls, more = {}) {
  const toolCalls = calls.map(([name, input]) => ({
    id: `call${between(0, 1e9)}`,
    name,
    arguments: typeof input === "string" ? input : JSON.stringify(input),
  }));
  const spend = { calls: 1, inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: 0 };
  return { model: "simulated", text: "", calls: toolCalls, cutOff: false, spend, ...more };
}
