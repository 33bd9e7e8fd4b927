import { openStoreFolder } from "../../src/adapters/disk/store-folder";
import { buildConfiguration } from "../../src/config/configuration";
import { Settings } from "../../src/config/settings";
import { startRuntime } from "../../src/host/runtime";
import { Journal } from "../../src/store/journal";
import { between, random, seed } from "./chance";
import { Chat } from "./chat";
import { simulatedDevice } from "./device";
import { cutPower, mount } from "./disk";
import { Time } from "./time";

export const NO_FAULTS = { crash: 0, disk: 0, device: 0, chat: 0, model: 0 };

Math.random = random;
/** The runtime shows its journal to nobody, so this notes each one as it is opened. */
export const openJournal = Journal.open;
let opening;
Journal.open = async (...parts) => {
  const [life, journal] = [opening, await openJournal(...parts)];
  // A later one is a draft's rehearsal.
  life.journal ??= journal;
  return journal;
};

/** The real runtime, one process after another, on a simulated disk, device and chat service. */
export class World {
  time = new Time();
  chat = new Chat(this);
  files = new Map();
  edits = new Map();
  lives = [];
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
    const life = this.lives.at(-1);
    return life?.service && !life.dead ? life : undefined;
  }

  count(what, value) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
    return value;
  }

  /** `modelOf` makes each process's model from its clock. */
  boot(settings, modelOf) {
    this.restart = () => this.time.after(between(10, 2000), () => this.boot(settings, modelOf));
    const life = { dead: false };
    life.death = new Promise((resolve) => (life.die = resolve));
    life.clock = this.time.clockOf(life);
    const configuration = buildConfiguration(Settings.parse(settings), modelOf(life.clock));
    const channels = {
      settings: () => ({ people: {}, bots: [], investigate: [], pollSeconds: 30, maxRounds: 5, remote: "origin" }),
      listEnabled: () => [{ name: "slack", version: "1", pollMs: 30_000, open: () => this.chat.channelOf(life) }],
    };
    const parts = {
      device: simulatedDevice(this, life),
      clock: life.clock,
      configuration: () => configuration,
      channels,
      runsWork: true,
    };
    opening = life;
    openStoreFolder(`/${this.lives.push(life) - 1}/store`, "shop")
      .then((storage) => startRuntime({ ...parts, storage }))
      .then(
        ({ service }) => (life.service = service),
        (error) => (/is full/.test(error.message) ? this.crash() : this.observe("unopenable", error)),
      );
  }

  crash() {
    const life = this.lives.at(-1);
    if (life.dead) return;
    this.count("crashes");
    life.dead = true;
    life.die();
    this.chat.inbox = undefined;
    cutPower(this.files);
    this.restart();
  }

  /** As a client calls: it waits for a host, and rejects if that refuses or dies first. */
  async call(name, input = {}) {
    while (!this.host) await this.time.wait(500);
    const { service, death } = this.host;
    return Promise.race([service.call(name, input), death.then(() => Promise.reject(new Error("The host has gone.")))]);
  }

  /** Frees the databases, which the garbage collector cannot. */
  end() {
    for (const life of this.lives) {
      life.dead = true;
      life.journal?.snapshot.sql.close();
    }
  }
}

export function completion(calls, more = {}) {
  const made = calls.map(([name, input]) => ({
    id: `call${between(0, 1e9)}`,
    name,
    arguments: typeof input === "string" ? input : JSON.stringify(input),
  }));
  const spend = { calls: 1, inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: 0 };
  return { model: "simulated", text: "", calls: made, cutOff: false, spend, ...more };
}
