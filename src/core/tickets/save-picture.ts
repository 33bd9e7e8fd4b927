import { PICTURE_CAP_BYTES } from "../../domain/browser/pictures";
import type { BlobStore, SavePicture } from "../../ports/blob-store";

/** The ticket owns its pictures, so export and erasure also find one that a crash has kept out of every record. */
export function createPictureSaver(blobs: BlobStore): SavePicture {
  return async (ticket, { name, bytes }) => {
    const used = (await blobs.listOwnedBy(ticket)).reduce((sum, { size }) => sum + size, 0);
    if (used + bytes.length > PICTURE_CAP_BYTES) return undefined;
    return { id: await blobs.put(bytes, ticket), name, type: "image/png" };
  };
}
