import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { dirname } from "node:path";
import { isCloneOf } from "../../client/hub";
import { expandHome, findRepositoryPaths, type RepositoryPaths } from "../../config/repository-paths";
import { rejectOnAbort } from "../../lib/abort";
import { UserError } from "../../lib/errors";
import { memoizeAsync } from "../../lib/memoize";
import { maskSecrets } from "../../lib/redaction";
import { HubLink } from "../hub-link";
import { deviceToHub, hubToDevice, type TemporalQueue } from "../protocol";
import { createRpcCaller, type RpcCaller, serveRpcMethods } from "../rpc";
import { type HubClientContext, runUntilOneEnds, type ServiceContext } from "../service";
import { pollTaskQueue, runActivity } from "../temporal";
import type { DeviceActivities, SessionRef } from "../workflow-contract";
import { type DeviceClone, openDeviceClone } from "./clone";

/** Most of them only wait for a job. The hub keeps to the device's own number of tickets. */
const MAX_ACTIVITIES = 1000;

export interface DeviceServiceOptions {
  name?: string;
  /** With that checkout's own set-up and verify commands. */
  loadCloneConfiguration: (site: RepositoryPaths) => Promise<ServiceContext["configuration"]>;
  onReady: (device: string, site: RepositoryPaths) => void;
}

/** Runs a hub's tickets. It only connects outwards, to the hub and to Temporal. */
export async function runDeviceService(
  service: HubClientContext,
  { name, loadCloneConfiguration: configurationOf, onReady }: DeviceServiceOptions,
): Promise<void> {
  const boot = randomUUID();
  let opened: { clone: DeviceClone; site: RepositoryPaths } | undefined;
  const open = memoizeAsync(async (repository) => {
    if (opened) throw new UserError("The hub now serves another repository.");
    const site = await findListedClone(service, repository);
    const owner = async (): Promise<string> => (await link.waitForGreeting()).owner;
    const here = { ...service, site, configuration: await configurationOf(site) };
    return (opened = { site, clone: await openDeviceClone(here, createRpcCaller(deviceToHub, link), owner) });
  });
  const link: HubLink<TemporalQueue & { device: string; owner: string; clone: DeviceClone; site: RepositoryPaths }> =
    new HubLink(service.hub, "device", async ({ peer, repository }) => {
      const { clone, site } = await open(repository);
      serveRpcMethods(hubToDevice, peer, clone.handlers);
      return {
        clone,
        site,
        ...(await createRpcCaller(deviceToHub, peer)("hello", {
          name: name ?? defaultDeviceName(site),
          boot,
          ...(await clone.describe()),
        })),
      };
    });
  const work = async (signal: AbortSignal): Promise<void> => {
    const { clone, site, device, ...posting } = await rejectOnAbort(link.waitForGreeting(), signal);
    await pollTaskQueue(
      { settings: service.configuration.settings, posting, onReady: () => onReady(device, site) },
      {
        activities: createActivities(clone, createRpcCaller(deviceToHub, link)),
        maxConcurrentActivityTaskExecutions: MAX_ACTIVITIES,
      },
      signal,
    );
  };
  try {
    await runUntilOneEnds(service.signal, [
      (signal) =>
        link.stayConnected(signal, async (peer) => {
          await opened?.clone.runs.endAllExcept([]);
          await createRpcCaller(deviceToHub, peer)("leave", {});
        }),
      work,
    ]);
  } finally {
    await opened?.clone.close();
  }
}

async function findListedClone({ site, configuration }: ServiceContext, repository: string): Promise<RepositoryPaths> {
  const paths = configuration.settings["superagent.device.repositories"];
  const listed = await Promise.all(paths.map((path) => findRepositoryPaths(expandHome(path), dirname(site.store))));
  const sites = listed.length > 0 ? listed : [site];
  for (const one of sites) if (await isCloneOf(one.checkout, repository)) return one;
  throw new UserError(
    `This device does not list the hub's repository, whose first commit is ${repository}. It lists ${sites.map(({ checkout }) => checkout.root).join(", ")}. Start it in a full clone, or add one to superagent.device.repositories.`,
  );
}

function createActivities({ runs, secrets }: DeviceClone, ask: RpcCaller<typeof deviceToHub>): DeviceActivities {
  const reportOf = (seat: SessionRef) => (reason: string) =>
    ask("failed", { ...seat, reason: maskSecrets(reason, secrets()) });
  return {
    begin: (seat) => runActivity(() => runs.begin(seat), reportOf(seat)),
    perform: (seat, position) => runActivity(() => runs.perform(seat, position), reportOf(seat)),
    jobEnd: (seat, jobs) => runActivity(() => runs.jobEnd(seat, jobs), reportOf(seat)),
    end: (seat) => runActivity(() => runs.end(seat), reportOf(seat)),
  };
}

/** The machine's and the store's, since two clones on one machine have different files. */
function defaultDeviceName({ store }: RepositoryPaths): string {
  return `${/^[a-z\d][\w-]{0,40}/i.exec(hostname())?.[0] ?? "device"}-${store.slice(-4)}`;
}
