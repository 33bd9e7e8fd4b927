import { randomUUID } from "node:crypto";
import { mkdtemp, readFile, rm, rmdir, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import * as z from "zod";
import { LocalDevice } from "../adapters/device/local-device";
import { makeFolder, writeRefusal } from "../adapters/disk/durable";
import { tryLock } from "../adapters/disk/lock";
import { openStoreFolder, refuseIfMoved } from "../adapters/disk/store-folder";
import { McpToolbox } from "../adapters/mcp/toolbox";
import { listen } from "../api/socket";
import { verify } from "../core/verification/verify";
import type { Clock } from "../domain/clock";
import { channelsOf } from "./channels";
import type { Configuration } from "./configuration";
import { type Runtime, startRuntime } from "./runtime";
import type { Site } from "./site";

const Notice = z.object({ pid: z.number(), address: z.string() });

/** Where the last working owner said that it listens. It may be gone. */
export async function readNotice({ store }: Site): Promise<z.infer<typeof Notice> | undefined> {
  try {
    return Notice.parse(JSON.parse(await readFile(join(store, "owner.json"), "utf8")));
  } catch {
    return undefined;
  }
}

/** Becomes the repository's one owner, or returns undefined if there is one. */
export async function tryToOwn(
  site: Site,
  configuration: () => Configuration,
  working: boolean,
  clock: Clock,
): Promise<(Omit<Runtime, "serviceFor"> & { guests: () => number }) | undefined> {
  refuseIfMoved(site.store);
  const refuse = (error: unknown): never => {
    throw writeRefusal(site.store, error);
  };
  await makeFolder(site.store).catch(refuse);
  const lock = await tryLock(join(site.store, "owner.lock"));
  if (!lock) return undefined;
  const undo: (() => unknown)[] = [() => lock.close()];
  const close = async (): Promise<void> => {
    for (const step of undo.splice(0).reverse()) await step();
  };
  try {
    const storage = await openStoreFolder(site.store, site.checkout.repository);
    await removeNotice(site);
    const { device, toolbox } = localDevice(site, configuration, clock);
    undo.push(() => toolbox.close());
    const channels = channelsOf(site, configuration);
    const runtime = await startRuntime({ storage, device, clock, configuration, channels, working });
    undo.push(() => runtime.close());
    if (!working) return { service: runtime.service, guests: () => 0, close };
    const address = await newAddress();
    const listener = await listen(address, runtime.service);
    undo.push(() => removeNotice(site), listener.close);
    await writeFile(join(site.store, "owner.json"), JSON.stringify({ pid: process.pid, address })).catch(refuse);
    return { service: runtime.service, guests: listener.guests, close };
  } catch (error) {
    await close();
    throw error;
  }
}

export function localDevice(
  { checkout, store, programs }: Site,
  configuration: () => Configuration,
  clock: Clock,
): { device: LocalDevice; toolbox: McpToolbox } {
  const toolbox = new McpToolbox(() => configuration().mcpServers);
  const device = new LocalDevice(checkout, store, {
    settings: () => configuration().device,
    programs,
    languageClient: (...args) => configuration().languageClient(...args),
    toolbox,
    clock,
    verify,
  });
  return { device, toolbox };
}

/** In a folder that only this user can enter. The store's own path may be too long for a socket. */
async function newAddress(): Promise<string> {
  if (process.platform === "win32") return `\\\\.\\pipe\\superagent-${randomUUID()}`;
  return join(await mkdtemp(join(tmpdir(), "superagent-")), "api.sock");
}

async function removeNotice(site: Site): Promise<void> {
  const address = (await readNotice(site))?.address;
  await rm(join(site.store, "owner.json"), { force: true });
  if (!address?.endsWith("api.sock")) return;
  await rm(address, { force: true });
  await rmdir(dirname(address)).catch(() => undefined);
}
