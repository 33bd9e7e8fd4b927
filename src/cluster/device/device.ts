import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { dirname } from "node:path";
import { isCloneOf } from "../../client/hub";
import { expandHome, findRepositoryPaths, type RepositoryPaths } from "../../config/repository-paths";
import { rejectOnAbort } from "../../lib/abort";
import { UserError } from "../../lib/errors";
import { memoizeAsync } from "../../lib/memoize";
import { maskSecrets } from "../../lib/redaction";
import type { RpcPeer } from "../../lib/rpc/peer";
import { HubLink } from "../hub-link";
import { deviceToHub, hubToDevice } from "../protocol";
import { createRpcCaller, type RpcCaller, serveRpcMethods } from "../rpc";
import { type HubClientContext, runUntilOneEnds, type ServiceContext } from "../service";
import { pollTaskQueue, runActivity } from "../temporal";
import type { DeviceActivities, SessionRef } from "../workflow-contract";
import { type DeviceClone, openDeviceClone } from "./clone";

/** The limit is high because most activities only wait for a job. The hub limits the number of tickets. */
const MAX_ACTIVITIES = 1000;

interface DeviceServiceOptions {
  name?: string;
  /** Loads the configuration together with that clone's own set-up and verify commands. */
  loadCloneConfiguration: (paths: RepositoryPaths) => Promise<ServiceContext["configuration"]>;
  onReady: (deviceId: string, cloneRoot: string) => void;
}

/** Runs `superagent device`, which does a hub's tickets. It only connects outwards, to the hub and to Temporal. */
export async function runDeviceService(context: HubClientContext, options: DeviceServiceOptions): Promise<void> {
  const boot = randomUUID();
  let openedClone: DeviceClone | undefined;
  const openClone = memoizeAsync(async (repository): Promise<DeviceClone> => {
    if (openedClone) throw new UserError("The hub now serves another repository.");
    const paths = await findListedClone(context, repository);
    const configuration = await options.loadCloneConfiguration(paths);
    const getOwner = async (): Promise<string> => (await link.waitForGreeting()).owner;
    openedClone = await openDeviceClone({ ...context, paths, configuration }, callHub, getOwner);
    return openedClone;
  });
  const link = new HubLink(context.hub, "device", async ({ peer, repository }) => {
    const clone = await openClone(repository);
    serveRpcMethods(hubToDevice, peer, clone.handlers);
    const hello = { name: options.name ?? defaultDeviceName(clone.paths), boot, ...(await clone.describe()) };
    return { clone, ...(await createRpcCaller(deviceToHub, peer)("hello", hello)) };
  });
  const callHub = createRpcCaller(deviceToHub, link);

  async function runActivities(signal: AbortSignal): Promise<void> {
    const { clone, device, ...queue } = await rejectOnAbort(link.waitForGreeting(), signal);
    const onReady = (): void => options.onReady(device, clone.paths.checkout.root);
    const work = { activities: createActivities(clone, callHub), maxConcurrentActivityTaskExecutions: MAX_ACTIVITIES };
    await pollTaskQueue({ settings: context.configuration.settings, queue, signal, onReady }, work);
  }

  async function leaveHub(peer: RpcPeer): Promise<void> {
    await openedClone?.runs.endAllExcept([]);
    await createRpcCaller(deviceToHub, peer)("leave", {});
  }

  try {
    await runUntilOneEnds(context.signal, [(signal) => link.stayConnected(signal, leaveHub), runActivities]);
  } finally {
    await openedClone?.close();
  }
}

async function findListedClone({ paths, configuration }: ServiceContext, repository: string): Promise<RepositoryPaths> {
  const roots = configuration.settings["superagent.device.repositories"];
  const listed = await Promise.all(roots.map((root) => findRepositoryPaths(expandHome(root), dirname(paths.store))));
  const clones = listed.length > 0 ? listed : [paths];
  for (const clone of clones) if (await isCloneOf(clone.checkout, repository)) return clone;
  throw new UserError(
    `This device does not list the hub's repository, whose first commit is ${repository}. It lists ${clones.map(({ checkout }) => checkout.root).join(", ")}. Start it in a full clone, or add one to superagent.device.repositories.`,
  );
}

function createActivities({ runs, secrets }: DeviceClone, callHub: RpcCaller<typeof deviceToHub>): DeviceActivities {
  const runFor = <T>(ref: SessionRef, work: () => Promise<T>): Promise<T> =>
    runActivity(work, (reason) => callHub("failed", { ...ref, reason: maskSecrets(reason, secrets()) }));
  return {
    begin: (ref) => runFor(ref, () => runs.begin(ref)),
    perform: (ref, position) => runFor(ref, () => runs.perform(ref, position)),
    jobEnd: (ref, jobs) => runFor(ref, () => runs.jobEnd(ref, jobs)),
    end: (ref) => runFor(ref, () => runs.end(ref)),
  };
}

/** The name includes the end of the store's name, because two clones on one machine have different files. */
function defaultDeviceName({ store }: RepositoryPaths): string {
  return `${/^[a-z\d][\w-]{0,40}/i.exec(hostname())?.[0] ?? "device"}-${store.slice(-4)}`;
}
