import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, rmdir, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import * as z from "zod";
import { listen } from "../api/socket";
import type { Client } from "../api/table";
import type { Site } from "./site";

const Notice = z.object({ pid: z.number(), address: z.string() });

export function noticePath({ store }: Site): string {
  return join(store, "owner.json");
}

/** Where the last working owner said that it listens. It may be gone. */
export async function readNotice(site: Site): Promise<z.infer<typeof Notice> | undefined> {
  try {
    return Notice.parse(JSON.parse(await readFile(noticePath(site), "utf8")));
  } catch {
    return undefined;
  }
}

/** The owner's socket, and the notice by which other processes find it. */
export class Listener {
  /** The newest first. One whose socket has been deleted keeps the clients that it has. */
  private readonly servers: (Awaited<ReturnType<typeof listen>> & { address: string })[] = [];

  constructor(
    private readonly site: Site,
    private readonly service: Client,
  ) {}

  /** Makes whichever of the two is missing. Cleaners of the temporary folder delete old sockets. */
  async ensure(): Promise<void> {
    let address = this.servers[0]?.address;
    if (address === undefined || (isFile(address) && !existsSync(address))) {
      address = await newAddress();
      this.servers.unshift({ address, ...(await listen(address, this.service)) });
      await rm(noticePath(this.site), { force: true });
    }
    if (!existsSync(noticePath(this.site)))
      await writeFile(noticePath(this.site), JSON.stringify({ pid: process.pid, address }));
  }

  guests(): number {
    return this.servers.reduce((sum, { guests }) => sum + guests(), 0);
  }

  async close(): Promise<void> {
    for (const { close } of this.servers) close();
    for (const { address } of this.servers) await removeSocket(address);
  }
}

/** Windows has a named pipe instead. */
function isFile(address: string): boolean {
  return address.endsWith("api.sock");
}

/** In a folder that only this user can enter. The store's own path may be too long for a socket. */
async function newAddress(): Promise<string> {
  if (process.platform === "win32") return `\\\\.\\pipe\\superagent-${randomUUID()}`;
  return join(await mkdtemp(join(tmpdir(), "superagent-")), "api.sock");
}

export async function removeSocket(address = ""): Promise<void> {
  if (!isFile(address)) return;
  await rm(address, { force: true });
  await rmdir(dirname(address)).catch(() => undefined);
}
