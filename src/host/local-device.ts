import { join } from "node:path";
import { LocalDevice } from "../adapters/device/local-device";
import { makeFolderDurably } from "../adapters/disk/durable";
import { tryLockFile } from "../adapters/disk/lock";
import { McpToolbox } from "../adapters/mcp/toolbox";
import type { Configuration } from "../config/configuration";
import type { RepositoryPaths } from "../config/repository-paths";
import { verifyCommit } from "../core/verification/verify";
import { verifyBatch } from "../core/verification/verify-batch";
import type { SavePicture } from "../ports/blob-store";
import type { Clock } from "../ports/clock";

export function createLocalDevice(
  { checkout, store, programs }: RepositoryPaths,
  configuration: () => Configuration,
  clock: Clock,
  savePicture: SavePicture,
): { device: LocalDevice; toolbox: McpToolbox } {
  const toolbox = new McpToolbox(() => configuration().mcpServers);
  const device = new LocalDevice(checkout, store, {
    settings: () => configuration().device,
    programs,
    languageClient: (...args) => configuration().languageClient(...args),
    findAgent: (...args) => configuration().findAgent(...args),
    toolbox,
    clock,
    savePicture,
    verify: verifyCommit,
    verifyBatch,
  });
  return { device, toolbox };
}

/** Takes the lock that lets only one process serve a clone as a hub's device. Returns undefined if it is taken. */
export async function lockDevice({ store }: RepositoryPaths): ReturnType<typeof tryLockFile> {
  await makeFolderDurably(store);
  return tryLockFile(join(store, "device.lock"));
}
