// Every release must be able to stop the background host of every other. So this file relies only on what may never
// change: owner.json's `pid`, `address` and `kind`, the method `stopBackground`, and the file background.lock.
import { listFolderPaths } from "../../adapters/disk/read-files";
import { connectToSocket } from "../../api/transports/local-socket";
import { waitForBackgroundLock } from "../../host/background-lock";
import { readOwnerFile } from "../../host/owner-socket";
import { UserError } from "../../lib/errors";

const ANSWER_TIMEOUT_MS = 5000;

export interface BackgroundHost {
  pid: number;
  /** The checkout that its window had open. */
  repo: string;
  store: string;
  address: string;
}

export async function findBackgroundHost(store: string): Promise<BackgroundHost | undefined> {
  const owner = await readOwnerFile({ store });
  // A host that was killed leaves its file behind.
  const client = owner?.kind === "background" ? await connectToSocket(owner.address) : undefined;
  client?.close();
  return owner && client && { pid: owner.pid, repo: owner.repo ?? store, store, address: owner.address };
}

export async function listBackgroundHosts(home: string): Promise<BackgroundHost[]> {
  const hosts = await Promise.all((await listFolderPaths(home)).map(findBackgroundHost));
  return hosts.filter((host) => host !== undefined);
}

/** Returns without waiting for the host to end. The host may close the connection before it answers. */
export async function askBackgroundHostToStop(address: string): Promise<void> {
  const client = await connectToSocket(address);
  if (!client) return;
  const timer = setTimeout(() => client.close(), ANSWER_TIMEOUT_MS);
  await client.call("stopBackground", {}).catch(() => undefined);
  clearTimeout(timer);
  client.close();
}

/** Resolves once the process has ended. Its running tickets are then back in the queue. */
export async function stopBackgroundHost({ pid, store, address }: BackgroundHost): Promise<void> {
  await askBackgroundHostToStop(address);
  const lock = await waitForBackgroundLock(store);
  if (!lock) throw new UserError(`Process ${pid} does not answer. It may be suspended: continue it or end it.`);
  await lock.close();
}
