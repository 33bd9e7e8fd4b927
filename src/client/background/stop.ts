// Every release must be able to stop the background process of every other. So this file relies only on what may never
// change: owner.json's `address` and `kind`, the method `stopBackground`, and the files background.json and
// background.lock.
import { rm } from "node:fs/promises";
import * as z from "zod";
import { listFolderPaths, readTextIfExists } from "../../adapters/disk/read-files";
import { connectToSocket } from "../../api/transports/local-socket";
import { getBackgroundFile, tryBackgroundLock, waitForBackgroundLock } from "../../host/background-lock";
import { UserError } from "../../lib/errors";

const ANSWER_TIMEOUT_MS = 5000;

/** `repo` is the checkout that the process's window had open. */
const BackgroundFile = z.object({ pid: z.number(), repo: z.string() });
export type BackgroundHost = z.infer<typeof BackgroundFile> & { store: string };

/** Also finds a process that does not host yet, because it waits for a command such as `serve` to end. */
export async function findBackgroundHost(store: string): Promise<BackgroundHost | undefined> {
  // The folder of stores also holds files.
  const text = await readTextIfExists(getBackgroundFile(store)).catch(() => undefined);
  if (text === undefined) return undefined;
  // A process that was killed leaves its file behind, but not its lock.
  const lock = await tryBackgroundLock(store);
  await lock?.close();
  return lock ? undefined : { ...BackgroundFile.parse(JSON.parse(text)), store };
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

/** The repository's background process, if there is one, then ends by itself, whether it hosts or waits to. */
export function dismissBackgroundProcess(store: string): Promise<void> {
  return rm(getBackgroundFile(store), { force: true });
}

/** Resolves once the process has ended. Its running tickets are then back in the queue. */
export async function stopBackgroundHost({ pid, store }: BackgroundHost): Promise<void> {
  await dismissBackgroundProcess(store);
  const lock = await waitForBackgroundLock(store);
  if (!lock) throw new UserError(`Process ${pid} does not answer. It may be suspended: continue it or end it.`);
  await lock.close();
}
