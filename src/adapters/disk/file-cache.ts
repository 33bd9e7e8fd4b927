import { readFile, rm } from "node:fs/promises";
import { waitForOwnTurn } from "../../lib/event-loop";
import type { ByteCache } from "../../ports/cache";
import { replaceFileAtomically } from "./durable";
import { crc32Hex, CRC_CHARS } from "./file-log";

/** A cache in one file, which starts with the checksum of the rest. A missing or damaged file is an empty cache. */
export function createFileCache(path: string): ByteCache {
  return {
    async read(): Promise<Uint8Array | undefined> {
      const file = await readFile(path).catch(() => Buffer.alloc(0));
      const bytes = file.subarray(CRC_CHARS);
      if (file.toString("latin1", 0, CRC_CHARS) !== crc32Hex(bytes)) return undefined;
      // The checksum of a large snapshot takes tens of milliseconds, and so will loading it into SQLite.
      await waitForOwnTurn();
      return bytes;
    },
    async write(bytes: Uint8Array): Promise<void> {
      const content = Buffer.concat([Buffer.from(crc32Hex(bytes)), bytes]);
      await replaceFileAtomically(path, content).catch(() => rm(`${path}.new`, { force: true }));
    },
    async clear(): Promise<void> {
      for (const file of [path, `${path}.new`]) await rm(file, { force: true });
    },
  };
}
