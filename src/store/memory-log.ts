import type { ByteCache } from "../ports/cache";
import type { Log } from "../ports/log";

/** A log that is never saved, for a journal that is thrown away after use. */
export class MemoryLog implements Log {
  private records: unknown[] = [];

  get length(): number {
    return this.records.length;
  }

  read(from: number, to: number): Promise<unknown[]> {
    return Promise.resolve(this.records.slice(from, to));
  }

  append(records: readonly unknown[]): Promise<void> {
    this.records.push(...records);
    return Promise.resolve();
  }

  rewrite(change: (record: unknown) => unknown): Promise<boolean> {
    const before = JSON.stringify(this.records);
    this.records = this.records.map(change);
    return Promise.resolve(JSON.stringify(this.records) !== before);
  }

  clear(): Promise<void> {
    this.records = [];
    return Promise.resolve();
  }
}

export const NO_CACHE: ByteCache = {
  read: () => Promise.resolve(undefined),
  write: () => Promise.resolve(),
  clear: () => Promise.resolve(),
};
