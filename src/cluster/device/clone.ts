import { existsSync } from "node:fs";
import { systemClock } from "../../adapters/clock";
import { Objects } from "../../adapters/device/objects";
import { GitRemote } from "../../adapters/device/remote";
import { movedMark } from "../../adapters/disk/store-folder";
import type { DeviceCall, Preparation } from "../../domain/device";
import { Refusal } from "../../domain/refusal";
import { mask } from "../../domain/secrets";
import type { DeviceEntry } from "../../domain/session";
import { channelsOf } from "../../host/channels";
import { lockDevice } from "../../host/cluster";
import { localDevice } from "../../host/owner";
import type { Answers, Asker } from "../methods";
import type { Assignment, fromDevice, Hello, toDevice } from "../protocol";
import type { Service } from "../service";
import { fileAnswers } from "./files";
import { moveAnswers } from "./moves";
import { baseHere, takes, withoutApprovals } from "./policy";
import { Runs } from "./runs";

const FILES_GONE = "Its device no longer has this ticket's files, so it goes on without its earlier changes.";

/** The clone in which a device works for its hub, under this machine's own rules. */
export interface Clone {
  runs: Runs;
  answers: Answers<typeof toDevice>;
  describe(): Promise<Omit<Hello, "name" | "boot">>;
  secrets: () => string[];
  close(): Promise<void>;
}

/** `owner` is the person whose token it has. */
export async function openClone(
  { site, configuration, signal }: Service,
  ask: Asker<typeof fromDevice>,
  owner: () => Promise<string>,
): Promise<Clone> {
  const { settings } = configuration;
  const lock = await lockDevice(site);
  if (!lock) throw new Refusal(`A device already runs in ${site.checkout.root}.`);
  const { device, toolbox } = localDevice(site, () => configuration, systemClock);
  const remote = new GitRemote(
    site.checkout,
    channelsOf(site, () => configuration).settings()?.remote ?? "origin",
    signal,
  );
  const secrets = (): string[] => [...configuration.secrets, ...device.secrets()];
  const rule = { people: settings["superagent.device.people"], moved: existsSync(movedMark(site.store)) };

  async function checkRequester(requester: string): Promise<void> {
    if (!takes(rule, await owner(), requester))
      throw new Refusal(`Its device takes no tickets from ${requester}. See superagent.device.people there.`);
  }

  async function prepare(
    ticket: string,
    { requester, base, offline, hadFiles }: Assignment,
    stop: AbortSignal,
  ): Promise<Preparation> {
    await checkRequester(requester);
    const isNew = !(await device.tickets()).includes(ticket);
    const start = isNew ? await baseHere(site.checkout, remote, base) : { base, warnings: [] };
    const prepared = await device.prepare(ticket, start.base, stop, offline);
    const hide = (text: string): string => mask(text, secrets());
    return {
      ...prepared,
      briefing: hide(prepared.briefing),
      warnings: [...(isNew && hadFiles ? [FILES_GONE] : []), ...start.warnings, ...prepared.warnings].map(hide),
    };
  }

  function run(ticket: string, call: DeviceCall, stop: AbortSignal): Promise<DeviceEntry> {
    const plainly = (one: DeviceCall): Promise<DeviceEntry> => device.run(ticket, one, stop);
    return settings["superagent.device.trustApprovals"] ? plainly(call) : withoutApprovals(call, plainly);
  }

  const runs = new Runs({ ask, device, prepare, run, secrets });
  return {
    runs,
    secrets,
    answers: {
      ...fileAnswers({ device, objects: Objects.of(site.checkout), remote, secrets }),
      ...moveAnswers({ site, branches: device.branches, checkRequester }),
      keepOnly: (kept) => runs.keepOnly(kept.runs),
    },
    describe: async () => ({ ...rule, slots: configuration.maxWorkers, worktrees: await device.tickets() }),
    async close(): Promise<void> {
      await runs.keepOnly([]);
      await toolbox.close();
      await lock.close();
    },
  };
}
