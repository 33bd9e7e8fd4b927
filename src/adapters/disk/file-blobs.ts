import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { BlobStore } from "../../ports/blob-store";
import { diskWriteError, makeFolderDurably, replaceFileAtomically } from "./durable";

export function blobId(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/** Keeps each blob in a file that is named by the hash of its content. */
export function createFileBlobs(folder: string): BlobStore {
  return {
    async put(bytes): Promise<string> {
      const id = blobId(bytes);
      try {
        await makeFolderDurably(folder);
        await replaceFileAtomically(join(folder, id), bytes);
      } catch (error) {
        // Another message may have brought the same bytes at the same time.
        if (!existsSync(join(folder, id))) throw diskWriteError(folder, error);
      }
      return id;
    },
    get: (id) => readFile(join(folder, id)),
    delete: (id) => rm(join(folder, id), { force: true }),
  };
}
