import { rm } from "node:fs/promises";
import { join } from "node:path";
import { LocalDevice } from "../adapters/device/local-device";
import { makeFolder, writeRefusal } from "../adapters/disk/durable";
import { tryLock } from "../adapters/disk/lock";
import { openStoreFolder, refuseIfMoved } from "../adapters/disk/store-folder";
import { McpToolbox } from "../adapters/mcp/toolbox";
import { verify } from "../core/verification/verify";
import type { Clock } from "../domain/clock";
import { every } from "../domain/loop";
import type { Refusal } from "../domain/refusal";
import { channelsOf } from "./channels";
import type { Configuration } from "./configuration";
import { Listener, noticePath, readNotice, removeSocket } from "./listener";
import { type Runtime, startRuntime } from "./runtime";
import type { Site } from "./site";
import { guardStore } from "./store-guard";

export { readNotice };

const WATCH_MS = 2000;

/** Becomes the repository's one owner, or returns undefined if there is one. If its store is deleted, it closes. */
export async function tryToOwn(
  site: Site,
  configuration: () => Configuration,
  working: boolean,
  clock: Clock,
  onLoss: (loss: Refusal) => void = () => undefined,
): Promise<(Omit<Runtime, "serviceFor"> & { guests: () => number }) | undefined> {
  refuseIfMoved(site.store);
  const refuse = (error: unknown): never => {
    throw writeRefusal(site.store, error);
  };
  await makeFolder(site.store).catch(refuse);
  const lock = await tryLock(join(site.store, "owner.lock"));
  if (!lock) return undefined;
  const undo: (() => unknown)[] = [() => lock.close()];
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= (async (): Promise<void> => {
      for (const step of undo.reverse()) await step();
    })());
  try {
    const opened = await openStoreFolder(site.store, site.checkout.repository);
    const { storage, loss } = await guardStore(site.store, lock, opened);
    await removeSocket((await readNotice(site))?.address);
    await rm(noticePath(site), { force: true });
    const { device, toolbox } = localDevice(site, configuration, clock);
    undo.push(() => toolbox.close());
    const channels = channelsOf(site, configuration);
    const runtime = await startRuntime({ storage, device, clock, configuration, channels, working });
    undo.push(() => runtime.close());
    if (!working) return { service: runtime.service, guests: () => 0, close };
    const listener = new Listener(site, runtime.service);
    undo.push(
      () => (loss() ? undefined : rm(noticePath(site), { force: true })),
      () => listener.close(),
    );
    await listener.ensure().catch(refuse);
    const over = new AbortController();
    const watching = every({ ms: WATCH_MS, clock, alert: () => undefined }, over.signal, async () => {
      const lost = loss();
      if (!lost) return listener.ensure();
      onLoss(lost);
      // Whoever closes the connection gets the same promise, and so hears of a failure.
      close().catch(() => undefined);
    });
    undo.push(() => (over.abort(), watching));
    return { service: runtime.service, guests: () => listener.guests(), close };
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
