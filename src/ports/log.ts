/** A sequence of JSON records with one writer, append-only but for erasure. A record's position is its index. */
export interface Log {
  readonly length: number;
  /** The records from position `from` up to, but not including, `to`. */
  read(from: number, to: number): Promise<unknown[]>;
  /** Resolves once the records are durable. If it rejects, the log is as it was. */
  append(records: readonly unknown[]): Promise<void>;
  /** Replaces records for good, and returns whether any changed. If it rejects, some may have. */
  rewrite(change: (record: unknown) => unknown): Promise<boolean>;
  clear(): Promise<void>;
}

/** The same log, with another `append`. */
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
