/**
 * Use this on every JSON-RPC reader. The timer for a partial message renews itself even after the stream has closed, so
 * a peer that dies between a header and its body would keep this process from ending.
 */
export function disablePartialMessageTimer<T extends { partialMessageTimeout: number }>(reader: T): T {
  reader.partialMessageTimeout = 0;
  return reader;
}
