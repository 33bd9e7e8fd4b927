import { join } from "node:path";
import { diskWriteError, makeFolderDurably } from "../adapters/disk/durable";
import { tryLockFile } from "../adapters/disk/lock";
import { assertStoreNotMoved, openStoreFolder } from "../adapters/disk/store-folder";
import type { ApiClient } from "../api/methods";
import type { RepositoryPaths } from "../config/repository-paths";
import { createPictureSaver } from "../core/tickets/save-picture";
import type { UserError } from "../lib/errors";
import { runPeriodically } from "../lib/loops";
import { createConfiguredChannels } from "./channels";
import { createLocalDevice } from "./local-device";
import { OwnerSocket, readOwnerFile, removeOwnerFile, removeSocket } from "./owner-socket";
import { startRuntime } from "./runtime";
import type { HostDeps, HostRole } from "./services";
import { guardStore } from "./store-guard";

const STORE_CHECK_INTERVAL_MS = 2000;

interface OwnerDeps extends Pick<HostDeps, "configuration" | "runsWork" | "clock"> {
  paths: RepositoryPaths;
  role: HostRole;
  /** Called just before the owner closes itself because its store has been deleted. */
  onStoreDeleted: (error: UserError) => void;
}

/** A process's way to the API. `countClients` is present only if the process is itself the owner. */
export interface OwnerLink {
  client: ApiClient;
  countClients?: () => number;
  close: () => Promise<void> | void;
}

/** Takes the repository's lock and starts the runtime. Returns undefined if another process has the lock. */
export async function tryBecomeOwner(deps: OwnerDeps): Promise<OwnerLink | undefined> {
  const { paths, configuration, runsWork, clock, role } = deps;
  assertStoreNotMoved(paths.store);
  const throwWriteError = (error: unknown): never => {
    throw diskWriteError(paths.store, error);
  };
  await makeFolderDurably(paths.store).catch(throwWriteError);
  const lock = await tryLockFile(join(paths.store, "owner.lock"));
  if (!lock) return undefined;

  const cleanUps: (() => unknown)[] = [() => lock.close()];
  const runCleanUps = async (): Promise<void> => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  };
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= runCleanUps());
  try {
    const unguarded = await openStoreFolder(paths.store, paths.checkout.repository);
    const { storage, deletionError } = await guardStore(paths.store, lock, unguarded);
    await removeSocket((await readOwnerFile(paths))?.address);
    await removeOwnerFile(paths);
    const { device, toolbox } = createLocalDevice(paths, configuration, clock, createPictureSaver(storage.attachments));
    cleanUps.push(() => toolbox.close());
    const channels = createConfiguredChannels(paths, configuration);
    const summaryLocation = { paths, workspace: role.workspace, isStoreDeleted: () => deletionError() !== undefined };
    const hostDeps = { storage, clock, configuration, channels, runsWork, summaryLocation, ...role };
    const runtime = await startRuntime({ ...hostDeps, device });
    cleanUps.push(() => runtime.close());
    if (!runsWork) return { client: runtime.service, countClients: () => 0, close };

    const socket = new OwnerSocket(paths, runtime.service, role.hostKind);
    // After the store was deleted, an owner.json at that path belongs to another process.
    cleanUps.push(() => deletionError() ?? removeOwnerFile(paths));
    cleanUps.push(() => socket.close());
    await socket.ensureListening().catch(throwWriteError);
    const stopChecks = new AbortController();
    const timing = { intervalMs: STORE_CHECK_INTERVAL_MS, clock, alert: () => undefined };
    const checking = runPeriodically(timing, stopChecks.signal, async () => {
      const error = deletionError();
      if (!error) return socket.ensureListening();
      deps.onStoreDeleted(error);
      // Whoever closes the connection later gets the same promise, and so learns of a failure.
      close().catch(() => undefined);
    });
    cleanUps.push(() => {
      stopChecks.abort();
      return checking;
    });
    return { client: runtime.service, countClients: () => socket.countClients(), close };
  } catch (error) {
    await close();
    throw error;
  }
}
