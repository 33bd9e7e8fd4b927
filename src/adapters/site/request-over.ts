import { ClientRequest, type RequestOptions } from "node:http";
import type { Duplex } from "node:stream";

/** Makes an HTTP request over this connection. VS Code replaces `http.request` with one that would open its own. */
export function requestOver(connection: Duplex, options: RequestOptions): ClientRequest {
  return new ClientRequest({ ...options, createConnection: () => connection });
}
