/** A sequence of JSON records with one writer, append-only but for erasure. A record's position is its index. */
export interface Log {
  readonly length: number;
  /** Returns the records from position `from` up to, but not including, `to`. */
  read(from: number, to: number): Promise<unknown[]>;
  /** Resolves once the records are durable. After a rejection, the log is unchanged. */
  append(records: readonly unknown[]): Promise<void>;
  /** Replaces records permanently, and returns whether any changed. After a rejection, some may have changed. */
  rewrite(change: (record: unknown) => unknown): Promise<boolean>;
  clear(): Promise<void>;
}

export function overrideAppend(log: Log, append: Log["append"]): Log {
  return {
    get length(): number {
      return log.length;
    },
    read: (from, to) => log.read(from, to),
    append,
    rewrite: (change) => log.rewrite(change),
    clear: () => log.clear(),
  };
}
