import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { dirname } from "node:path";
import { orAbort } from "../../domain/loop";
import { onceEach } from "../../domain/once";
import { Refusal } from "../../domain/refusal";
import { mask } from "../../domain/secrets";
import { isCloneOf } from "../../host/hub";
import { expandHome, findSite, type Site } from "../../host/site";
import { Link } from "../link";
import { answer, type Asker, asker } from "../methods";
import type { DeviceActivities, Seat } from "../pointers";
import { fromDevice, type Posting, toDevice } from "../protocol";
import { type Attached, type Service, together } from "../service";
import { attempt, poll } from "../temporal";
import { type Clone, openClone } from "./clone";

/** Most of them only wait for a job. The hub keeps to the device's own number of tickets. */
const MAX_ACTIVITIES = 1000;

export interface DeviceOptions {
  name?: string;
  /** With that checkout's own set-up and verify commands. */
  configurationOf: (site: Site) => Promise<Service["configuration"]>;
  onReady: (device: string, site: Site) => void;
}

/** Runs a hub's tickets. It only connects outwards, to the hub and to Temporal. */
export async function runDevice(service: Attached, { name, configurationOf, onReady }: DeviceOptions): Promise<void> {
  const boot = randomUUID();
  let opened: { clone: Clone; site: Site } | undefined;
  const open = onceEach(async (repository) => {
    if (opened) throw new Refusal("The hub now serves another repository.");
    const site = await listedClone(service, repository);
    const owner = async (): Promise<string> => (await link.greeting()).owner;
    const here = { ...service, site, configuration: await configurationOf(site) };
    return (opened = { site, clone: await openClone(here, asker(fromDevice, link), owner) });
  });
  const link: Link<Posting & { device: string; owner: string; clone: Clone; site: Site }> = new Link(
    service.hub,
    "device",
    async ({ peer, repository }) => {
      const { clone, site } = await open(repository);
      answer(toDevice, peer, clone.answers);
      return {
        clone,
        site,
        ...(await asker(fromDevice, peer)("hello", {
          name: name ?? defaultName(site),
          boot,
          ...(await clone.describe()),
        })),
      };
    },
  );
  const work = async (signal: AbortSignal): Promise<void> => {
    const { clone, site, device, ...posting } = await orAbort(link.greeting(), signal);
    await poll(
      { settings: service.configuration.settings, posting, onReady: () => onReady(device, site) },
      { activities: activitiesOf(clone, asker(fromDevice, link)), maxConcurrentActivityTaskExecutions: MAX_ACTIVITIES },
      signal,
    );
  };
  try {
    await together(service.signal, [
      (signal) =>
        link.keep(signal, async (peer) => {
          await opened?.clone.runs.keepOnly([]);
          await asker(fromDevice, peer)("leave", {});
        }),
      work,
    ]);
  } finally {
    await opened?.clone.close();
  }
}

async function listedClone({ site, configuration }: Service, repository: string): Promise<Site> {
  const paths = configuration.settings["superagent.device.repositories"];
  const listed = await Promise.all(paths.map((path) => findSite(expandHome(path), dirname(site.store))));
  const sites = listed.length > 0 ? listed : [site];
  for (const one of sites) if (await isCloneOf(one.checkout, repository)) return one;
  throw new Refusal(
    `This device does not list the hub's repository, whose first commit is ${repository}. It lists ${sites.map(({ checkout }) => checkout.root).join(", ")}. Start it in a full clone, or add one to superagent.device.repositories.`,
  );
}

function activitiesOf({ runs, secrets }: Clone, ask: Asker<typeof fromDevice>): DeviceActivities {
  const reportOf = (seat: Seat) => (reason: string) => ask("failed", { ...seat, reason: mask(reason, secrets()) });
  return {
    begin: (seat) => attempt(() => runs.begin(seat), reportOf(seat)),
    perform: (seat, position) => attempt(() => runs.perform(seat, position), reportOf(seat)),
    jobEnd: (seat, jobs) => attempt(() => runs.jobEnd(seat, jobs), reportOf(seat)),
    end: (seat) => attempt(() => runs.end(seat), reportOf(seat)),
  };
}

/** The machine's and the store's, since two clones on one machine have different files. */
function defaultName({ store }: Site): string {
  return `${/^[a-z\d][\w-]{0,40}/i.exec(hostname())?.[0] ?? "device"}-${store.slice(-4)}`;
}
