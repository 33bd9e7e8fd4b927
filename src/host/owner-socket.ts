import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, rmdir, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import * as z from "zod";
import type { ApiClient } from "../api/methods";
import { listenOnSocket } from "../api/transports/local-socket";
import type { RepositoryPaths } from "../config/repository-paths";

const OwnerFile = z.object({ pid: z.number(), address: z.string() });

export function ownerFilePath({ store }: RepositoryPaths): string {
  return join(store, "owner.json");
}

/** Where the last working owner said that it listens. It may be gone. */
export async function readOwnerFile(site: RepositoryPaths): Promise<z.infer<typeof OwnerFile> | undefined> {
  try {
    return OwnerFile.parse(JSON.parse(await readFile(ownerFilePath(site), "utf8")));
  } catch {
    return undefined;
  }
}

/** The owner's socket, and the notice by which other processes find it. */
export class OwnerSocket {
  /** The newest first. One whose socket has been deleted keeps the clients that it has. */
  private readonly servers: (Awaited<ReturnType<typeof listenOnSocket>> & { address: string })[] = [];

  constructor(
    private readonly site: RepositoryPaths,
    private readonly service: ApiClient,
  ) {}

  /** Makes whichever of the two is missing. Cleaners of the temporary folder delete old sockets. */
  async ensureListening(): Promise<void> {
    let address = this.servers[0]?.address;
    if (address === undefined || (isSocketFile(address) && !existsSync(address))) {
      address = await createSocketAddress();
      this.servers.unshift({ address, ...(await listenOnSocket(address, this.service)) });
      await rm(ownerFilePath(this.site), { force: true });
    }
    if (!existsSync(ownerFilePath(this.site)))
      await writeFile(ownerFilePath(this.site), JSON.stringify({ pid: process.pid, address }));
  }

  countClients(): number {
    return this.servers.reduce((sum, { guests }) => sum + guests(), 0);
  }

  async close(): Promise<void> {
    for (const { close } of this.servers) close();
    for (const { address } of this.servers) await removeSocket(address);
  }
}

/** Windows has a named pipe instead. */
function isSocketFile(address: string): boolean {
  return address.endsWith("api.sock");
}

/** In a folder that only this user can enter. The store's own path may be too long for a socket. */
async function createSocketAddress(): Promise<string> {
  if (process.platform === "win32") return `\\\\.\\pipe\\superagent-${randomUUID()}`;
  return join(await mkdtemp(join(tmpdir(), "superagent-")), "api.sock");
}

export async function removeSocket(address = ""): Promise<void> {
  if (!isSocketFile(address)) return;
  await rm(address, { force: true });
  await rmdir(dirname(address)).catch(() => undefined);
}
