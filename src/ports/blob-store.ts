/** Stores bytes under their hash. */
export interface BlobStore {
  /** Resolves with the blob's id once the bytes are durable. */
  put(bytes: Uint8Array): Promise<string>;
  get(id: string): Promise<Buffer>;
  delete(id: string): Promise<void>;
}
