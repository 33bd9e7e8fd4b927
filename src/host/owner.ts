import { rm } from "node:fs/promises";
import { join } from "node:path";
import { diskWriteError, makeFolderDurably } from "../adapters/disk/durable";
import { tryLockFile } from "../adapters/disk/lock";
import { assertStoreNotMoved, openStoreFolder } from "../adapters/disk/store-folder";
import type { Configuration } from "../config/configuration";
import type { RepositoryPaths } from "../config/repository-paths";
import type { UserError } from "../lib/errors";
import { runPeriodically } from "../lib/loops";
import type { Clock } from "../ports/clock";
import { createConfiguredChannels } from "./channels";
import { createLocalDevice } from "./local-device";
import { ownerFilePath, OwnerSocket, readOwnerFile, removeSocket } from "./owner-socket";
import { type Runtime, startRuntime } from "./runtime";
import { guardAgainstDeletion } from "./store-guard";

export { readOwnerFile };

const STORE_CHECK_INTERVAL_MS = 2000;

/** Becomes the repository's one owner, or returns undefined if there is one. If its store is deleted, it closes. */
export async function tryBecomeOwner(
  site: RepositoryPaths,
  configuration: () => Configuration,
  working: boolean,
  clock: Clock,
  onLoss: (loss: UserError) => void = () => undefined,
): Promise<(Omit<Runtime, "serviceFor"> & { guests: () => number }) | undefined> {
  assertStoreNotMoved(site.store);
  const refuse = (error: unknown): never => {
    throw diskWriteError(site.store, error);
  };
  await makeFolderDurably(site.store).catch(refuse);
  const lock = await tryLockFile(join(site.store, "owner.lock"));
  if (!lock) return undefined;
  const undo: (() => unknown)[] = [() => lock.close()];
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= (async (): Promise<void> => {
      for (const step of undo.reverse()) await step();
    })());
  try {
    const opened = await openStoreFolder(site.store, site.checkout.repository);
    const { storage, deletionError: loss } = await guardAgainstDeletion(site.store, lock, opened);
    await removeSocket((await readOwnerFile(site))?.address);
    await rm(ownerFilePath(site), { force: true });
    const { device, toolbox } = createLocalDevice(site, configuration, clock);
    undo.push(() => toolbox.close());
    const channels = createConfiguredChannels(site, configuration);
    const runtime = await startRuntime({ storage, device, clock, configuration, channels, runsWork: working });
    undo.push(() => runtime.close());
    if (!working) return { service: runtime.service, guests: () => 0, close };
    const listener = new OwnerSocket(site, runtime.service);
    undo.push(
      () => (loss() ? undefined : rm(ownerFilePath(site), { force: true })),
      () => listener.close(),
    );
    await listener.ensureListening().catch(refuse);
    const over = new AbortController();
    const watching = runPeriodically(
      { ms: STORE_CHECK_INTERVAL_MS, clock, alert: () => undefined },
      over.signal,
      async () => {
        const lost = loss();
        if (!lost) return listener.ensureListening();
        onLoss(lost);
        // Whoever closes the connection gets the same promise, and so hears of a failure.
        close().catch(() => undefined);
      },
    );
    undo.push(() => (over.abort(), watching));
    return { service: runtime.service, guests: () => listener.countClients(), close };
  } catch (error) {
    await close();
    throw error;
  }
}
