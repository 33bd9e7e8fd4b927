import { readFile, rm } from "node:fs/promises";
import type { Cache } from "../../domain/log";
import { replaceFile } from "./durable";
import { checksum } from "./file-log";

/** A file that starts with the checksum of the rest. Any trouble with it only means that there is no cache. */
export function fileCache(path: string): Cache {
  return {
    async read(): Promise<Uint8Array | undefined> {
      const file = await readFile(path).catch(() => Buffer.alloc(0));
      const bytes = file.subarray(8);
      return file.toString("latin1", 0, 8) === checksum(bytes) ? bytes : undefined;
    },
    async write(bytes: Uint8Array): Promise<void> {
      await replaceFile(path, Buffer.concat([Buffer.from(checksum(bytes)), bytes])).catch(() =>
        rm(`${path}.new`, { force: true }),
      );
    },
    async clear(): Promise<void> {
      for (const file of [path, `${path}.new`]) await rm(file, { force: true });
    },
  };
}
