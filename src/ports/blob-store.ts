/** Bytes by their hash. */
export interface BlobStore {
  /** Resolves once they are durable. */
  put(bytes: Uint8Array): Promise<string>;
  get(id: string): Promise<Buffer>;
  delete(id: string): Promise<void>;
}
