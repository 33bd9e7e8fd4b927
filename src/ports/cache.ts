/** Holds bytes that may be lost at any time. */
export interface ByteCache {
  read(): Promise<Uint8Array | undefined>;
  write(bytes: Uint8Array): Promise<void>;
  clear(): Promise<void>;
}
