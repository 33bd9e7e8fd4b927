import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, rmdir, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import * as z from "zod";
import type { ApiClient } from "../api/methods";
import { listenOnSocket, type SocketServer } from "../api/transports/local-socket";
import type { RepositoryPaths } from "../config/repository-paths";
import { type HostKind, ReportedHostKind } from "../domain/host-kind";

const OWNER_FILE = "owner.json";
const SOCKET_FILE = "api.sock";

/** Every release reads every other's file, so fields may be added, and none changed. */
const OwnerFile = z.object({
  pid: z.number(),
  address: z.string(),
  kind: ReportedHostKind,
});

/** Returns where the last owner that ran work was listening. That process may have ended since. */
export function readOwnerFile({
  store,
}: Pick<RepositoryPaths, "store">): Promise<z.infer<typeof OwnerFile> | undefined> {
  return readFile(join(store, OWNER_FILE), "utf8")
    .then((text) => OwnerFile.parse(JSON.parse(text)))
    .catch(() => undefined);
}

export function removeOwnerFile({ store }: RepositoryPaths): Promise<void> {
  return rm(join(store, OWNER_FILE), { force: true });
}

/** The socket on which the owner offers the API, and the file owner.json, by which other processes find it. */
export class OwnerSocket {
  /** The newest server comes first. A server whose socket file was deleted keeps the clients that it has. */
  private readonly servers: SocketServer[] = [];

  constructor(
    private readonly paths: RepositoryPaths,
    private readonly service: ApiClient,
    private readonly kind: HostKind | undefined,
  ) {}

  /** Creates the socket or owner.json if it is missing. Cleaners of the temporary folder delete old sockets. */
  async ensureListening(): Promise<void> {
    let address = this.servers[0]?.address;
    if (address === undefined || (address.endsWith(SOCKET_FILE) && !existsSync(address))) {
      address = await createSocketAddress();
      this.servers.unshift(await listenOnSocket(address, this.service));
      await removeOwnerFile(this.paths);
    }
    const ownerFile = join(this.paths.store, OWNER_FILE);
    const owner = { pid: process.pid, address, kind: this.kind };
    if (!existsSync(ownerFile)) await writeFile(ownerFile, JSON.stringify(owner));
  }

  countClients(): number {
    return this.servers.reduce((sum, { clients }) => sum + clients.size, 0);
  }

  async close(): Promise<void> {
    for (const { close } of this.servers) close();
    for (const { address } of this.servers) await removeSocket(address);
  }
}

/** The socket goes in a temporary folder that only this user can enter, as the store's path may be too long for one. */
async function createSocketAddress(): Promise<string> {
  if (process.platform === "win32") return `\\\\.\\pipe\\superagent-${randomUUID()}`;
  return join(await mkdtemp(join(tmpdir(), "superagent-")), SOCKET_FILE);
}

/** Removes a socket file and its folder. A named pipe on Windows leaves nothing to remove. */
export async function removeSocket(address = ""): Promise<void> {
  if (!address.endsWith(SOCKET_FILE)) return;
  await rm(address, { force: true });
  await rmdir(dirname(address)).catch(() => undefined);
}
