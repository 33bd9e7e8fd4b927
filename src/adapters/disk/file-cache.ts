import { readFile, rm } from "node:fs/promises";
import type { ByteCache } from "../../ports/cache";
import { replaceFileAtomically } from "./durable";
import { crc32Hex } from "./file-log";

/** A file that starts with the checksum of the rest. Any trouble with it only means that there is no cache. */
export function createFileCache(path: string): ByteCache {
  return {
    async read(): Promise<Uint8Array | undefined> {
      const file = await readFile(path).catch(() => Buffer.alloc(0));
      const bytes = file.subarray(8);
      return file.toString("latin1", 0, 8) === crc32Hex(bytes) ? bytes : undefined;
    },
    async write(bytes: Uint8Array): Promise<void> {
      await replaceFileAtomically(path, Buffer.concat([Buffer.from(crc32Hex(bytes)), bytes])).catch(() =>
        rm(`${path}.new`, { force: true }),
      );
    },
    async clear(): Promise<void> {
      for (const file of [path, `${path}.new`]) await rm(file, { force: true });
    },
  };
}
