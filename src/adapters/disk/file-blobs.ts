import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { ignoreMissingFile } from "../../lib/errors";
import type { BlobStore } from "../../ports/blob-store";
import { diskWriteError, makeFolderDurably, replaceFileAtomically } from "./durable";

const OWNER_PREFIX_LENGTH = 24;

const hash = (content: Uint8Array | string): string => createHash("sha256").update(content).digest("hex");

/** The ids of all of an owner's blobs start with this. */
export function toOwnerPrefix(owner: string): string {
  return hash(owner).slice(0, OWNER_PREFIX_LENGTH);
}

export function blobId(bytes: Uint8Array, owner?: string): string {
  return owner === undefined ? hash(bytes) : toOwnerPrefix(owner) + hash(bytes).slice(OWNER_PREFIX_LENGTH);
}

/** Keeps each blob in a file that is named by the hash of its content. */
export function createFileBlobs(folder: string): BlobStore {
  return {
    async put(bytes, owner): Promise<string> {
      const id = blobId(bytes, owner);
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
    async listOwnedBy(owner): ReturnType<BlobStore["listOwnedBy"]> {
      const pattern = new RegExp(`^${toOwnerPrefix(owner)}[0-9a-f]+$`);
      const ids = ((await readdir(folder).catch(ignoreMissingFile)) ?? []).filter((name) => pattern.test(name));
      return Promise.all(ids.map(async (id) => ({ id, size: (await stat(join(folder, id))).size })));
    },
  };
}
