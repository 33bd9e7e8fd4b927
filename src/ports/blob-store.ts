import type { Attachment } from "../domain/messages/attachment";

/** Stores bytes under their hash. */
export interface BlobStore {
  /** Resolves with the blob's id once the bytes are durable. A blob with an `owner` is shared with no other owner. */
  put(bytes: Uint8Array, owner?: string): Promise<string>;
  get(id: string): Promise<Buffer>;
  delete(id: string): Promise<void>;
  listOwnedBy(owner: string): Promise<{ id: string; size: number }[]>;
}

/** Stores a PNG that a device has taken for a ticket. Resolves with undefined if the ticket's cap leaves no room. */
export type SavePicture = (
  ticket: string,
  picture: { name: string; bytes: Uint8Array },
) => Promise<Attachment | undefined>;
