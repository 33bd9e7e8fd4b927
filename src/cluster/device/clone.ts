import { existsSync } from "node:fs";
import { systemClock } from "../../adapters/clock";
import { movedMarkerPath } from "../../adapters/disk/store-folder";
import { GitObjects } from "../../adapters/git/objects";
import { GitRemote } from "../../adapters/git/remote";
import type { DeviceCall, PreparedWorktree } from "../../domain/sessions/device-call";
import type { DeviceEntry } from "../../domain/sessions/entry";
import { createConfiguredChannels } from "../../host/channels";
import { createLocalDevice, lockDevice } from "../../host/local-device";
import { UserError } from "../../lib/errors";
import { maskSecrets } from "../../lib/redaction";
import type { DeviceHello, deviceToHub, hubToDevice, RunAssignment } from "../protocol";
import type { RpcCaller, RpcHandlers } from "../rpc";
import type { ServiceContext } from "../service";
import { createFileHandlers } from "./file-handlers";
import { createMoveHandlers } from "./move-handlers";
import { acceptsRequester, chooseAvailableBase, runWithoutApprovals } from "./policy";
import { DeviceRuns } from "./runs";

const FILES_GONE = "Its device no longer has this ticket's files, so it goes on without its earlier changes.";

/** The clone in which a device works for its hub, under this machine's own rules. */
export interface DeviceClone {
  runs: DeviceRuns;
  handlers: RpcHandlers<typeof hubToDevice>;
  describe(): Promise<Omit<DeviceHello, "name" | "boot">>;
  secrets: () => string[];
  close(): Promise<void>;
}

/** `owner` is the person whose token it has. */
export async function openDeviceClone(
  { site, configuration, signal }: ServiceContext,
  ask: RpcCaller<typeof deviceToHub>,
  owner: () => Promise<string>,
): Promise<DeviceClone> {
  const { settings } = configuration;
  const lock = await lockDevice(site);
  if (!lock) throw new UserError(`A device already runs in ${site.checkout.root}.`);
  const { device, toolbox } = createLocalDevice(site, () => configuration, systemClock);
  const remote = new GitRemote(
    site.checkout,
    createConfiguredChannels(site, () => configuration).settings()?.remote ?? "origin",
    signal,
  );
  const secrets = (): string[] => [...configuration.secrets, ...device.getKnownSecrets()];
  const rule = { people: settings["superagent.device.people"], moved: existsSync(movedMarkerPath(site.store)) };

  async function checkRequester(requester: string): Promise<void> {
    if (!acceptsRequester(rule, await owner(), requester))
      throw new UserError(`Its device takes no tickets from ${requester}. See superagent.device.people there.`);
  }

  async function prepare(
    ticket: string,
    { requester, base, offline, hadFiles }: RunAssignment,
    stop: AbortSignal,
  ): Promise<PreparedWorktree> {
    await checkRequester(requester);
    const isNew = !(await device.listTickets()).includes(ticket);
    const start = isNew ? await chooseAvailableBase(site.checkout, remote, base) : { base, warnings: [] };
    const prepared = await device.prepare(ticket, start.base, stop, offline);
    const hide = (text: string): string => maskSecrets(text, secrets());
    return {
      ...prepared,
      briefing: hide(prepared.briefing),
      warnings: [...(isNew && hadFiles ? [FILES_GONE] : []), ...start.warnings, ...prepared.warnings].map(hide),
    };
  }

  function run(ticket: string, call: DeviceCall, stop: AbortSignal): Promise<DeviceEntry> {
    const plainly = (one: DeviceCall): Promise<DeviceEntry> => device.run(ticket, one, stop);
    return settings["superagent.device.trustApprovals"] ? plainly(call) : runWithoutApprovals(call, plainly);
  }

  const runs = new DeviceRuns({ callHub: ask, device, prepare, run, secrets });
  return {
    runs,
    secrets,
    handlers: {
      ...createFileHandlers({ device, objects: GitObjects.forCheckout(site.checkout), remote, secrets }),
      ...createMoveHandlers({ site, branches: device.branches, checkRequester }),
      keepOnly: (kept) => runs.endAllExcept(kept.runs),
    },
    describe: async () => ({ ...rule, slots: configuration.maxWorkers, worktrees: await device.listTickets() }),
    async close(): Promise<void> {
      await runs.endAllExcept([]);
      await toolbox.close();
      await lock.close();
    },
  };
}
