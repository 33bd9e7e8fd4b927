import { existsSync } from "node:fs";
import { systemClock } from "../../adapters/clock";
import { movedMarkerPath } from "../../adapters/disk/store-folder";
import { GitRemote } from "../../adapters/git/remote";
import type { RepositoryPaths } from "../../config/repository-paths";
import { createConfiguredChannels } from "../../host/channels";
import { createLocalDevice, lockDevice } from "../../host/local-device";
import { UserError } from "../../lib/errors";
import { maskSecrets } from "../../lib/redaction";
import type { SavePicture } from "../../ports/blob-store";
import type { DeviceHello, deviceToHub, hubToDevice } from "../protocol";
import type { RpcCaller, RpcHandlers } from "../rpc";
import type { ServiceContext } from "../service";
import { createBatchHandlers } from "./batch-handlers";
import { createDeviceHandlers } from "./handlers";
import { acceptsRequester, chooseAvailableBase, runWithoutApprovals } from "./policy";
import { DeviceRuns, type DeviceRunsDeps } from "./runs";

const FILES_GONE = "Its device no longer has this ticket's files, so it goes on without its earlier changes.";

/** The clone in which a device works for its hub, under this machine's own rules. */
export interface DeviceClone {
  paths: RepositoryPaths;
  runs: DeviceRuns;
  handlers: RpcHandlers<typeof hubToDevice>;
  describe(): Promise<Omit<DeviceHello, "name" | "boot">>;
  secrets: () => string[];
  close(): Promise<void>;
}

/** `getOwner` returns the name on this device's token, which only the hub knows. */
export async function openDeviceClone(
  { paths, configuration, signal }: ServiceContext,
  callHub: RpcCaller<typeof deviceToHub>,
  getOwner: () => Promise<string>,
): Promise<DeviceClone> {
  const { settings } = configuration;
  const lock = await lockDevice(paths);
  if (!lock) throw new UserError(`A device already runs in ${paths.checkout.root}.`);
  const savePicture: SavePicture = (ticket, { bytes, ...picture }) =>
    callHub("savePicture", { ...picture, ticket, base64: Buffer.from(bytes).toString("base64") });
  const { device, toolbox } = createLocalDevice(paths, () => configuration, systemClock, savePicture);
  const remoteName = createConfiguredChannels(paths, () => configuration).settings()?.remote ?? "origin";
  const remote = new GitRemote(paths.checkout, remoteName, signal);
  const secrets = (): string[] => [...configuration.secrets, ...device.getKnownSecrets()];
  const policy = { people: settings["superagent.device.people"], moved: existsSync(movedMarkerPath(paths.store)) };

  async function assertAcceptsRequester(requester: string): Promise<void> {
    if (!acceptsRequester({ ...policy, owner: await getOwner() }, requester))
      throw new UserError(`Its device takes no tickets from ${requester}. See superagent.device.people there.`);
  }

  const prepare: DeviceRunsDeps["prepare"] = async (ticket, { requester, base, offline, hadFiles }, stopSignal) => {
    await assertAcceptsRequester(requester);
    const isNew = !(await device.listTickets()).includes(ticket);
    const start = isNew ? await chooseAvailableBase(paths.checkout, remote, base) : { base, warnings: [] };
    const prepared = await device.prepare(ticket, start.base, stopSignal, offline);
    const warnings = [...(isNew && hadFiles ? [FILES_GONE] : []), ...start.warnings, ...prepared.warnings];
    const mask = (text: string): string => maskSecrets(text, secrets());
    return { ...prepared, briefing: mask(prepared.briefing), warnings: warnings.map(mask) };
  };

  const trustsApprovals = settings["superagent.device.trustApprovals"];
  const batchHandlers = createBatchHandlers({ device, trustsApprovals, secrets, signal });
  const run: DeviceRunsDeps["run"] = (ticket, call, stopSignal) =>
    trustsApprovals
      ? device.run(ticket, call, stopSignal)
      : runWithoutApprovals(call, (unapproved) => device.run(ticket, unapproved, stopSignal));

  const runs = new DeviceRuns({ callHub, device, prepare, run, secrets });
  return {
    paths,
    runs,
    secrets,
    handlers: createDeviceHandlers({ paths, device, runs, batchHandlers, remote, secrets, assertAcceptsRequester }),
    describe: async () => ({ ...policy, slots: configuration.maxWorkers, worktrees: await device.listTickets() }),
    async close(): Promise<void> {
      await runs.endAllExcept([]);
      await toolbox.close();
      await lock.close();
    },
  };
}
