/**
 * For every JSON-RPC reader. Its timer for half a message renews itself for ever, also after the stream has closed, so a
 * peer that dies between a header and its body would keep this process from ending.
 */
export function disablePartialMessageTimer<T extends { partialMessageTimeout: number }>(reader: T): T {
  reader.partialMessageTimeout = 0;
  return reader;
}
