import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import type * as Ws from "ws";
import type { HubAccess } from "../../domain/team";
import { getErrorMessage, UserError } from "../../lib/errors";
import { RpcPeer } from "../../lib/rpc/peer";
import { toOneLine } from "../../lib/text";

/** A change of protocol that an older program cannot follow needs a new path. */
export const HUB_ENDPOINT_PATHS = { api: "/v1/api", loop: "/v1/loop", device: "/v1/device" };
export type HubEndpoint = keyof typeof HUB_ENDPOINT_PATHS;

/** In this header, a hub names the first commit of its repository, which every full clone has. */
export const REPOSITORY_HEADER = "superagent-repository";

const HANDSHAKE_TIMEOUT_MS = 5000;
const PING_INTERVAL_MS = 5000;
const MAX_MISSED_PINGS = 4;

export interface HubPeer {
  peer: RpcPeer;
  repository: string;
}

/** Tries each address once. Rejects with a `UserError` if trying again cannot help. */
export async function connectToHub({ addresses, token }: HubAccess, endpoint: HubEndpoint): Promise<HubPeer> {
  if (!token || !/^[\w-]+$/.test(token)) {
    const problem = token ? "The hub needs a token, and the given text is not one." : "The hub needs a token.";
    throw new UserError(`${problem} Set SUPERAGENT_HUB_TOKEN, or run "Superagent: Attach to a Hub".`);
  }
  const ws = await import("ws");
  const reasons: string[] = [];
  for (const address of addresses) {
    try {
      return await connectToAddress(ws, address, token, endpoint);
    } catch (error) {
      if (error instanceof UserError) throw error;
      reasons.push(`${address}: ${getErrorMessage(error) || "no connection"}`);
    }
  }
  throw new Error(`No hub answers (${reasons.join("; ")}).`);
}

function connectToAddress(ws: typeof Ws, address: string, token: string, endpoint: HubEndpoint): Promise<HubPeer> {
  const options = { headers: { authorization: `Bearer ${token}` }, handshakeTimeout: HANDSHAKE_TIMEOUT_MS };
  const socket = new ws.WebSocket(address.replace(/\/*$/, HUB_ENDPOINT_PATHS[endpoint]), options);
  return new Promise((resolve, reject) => {
    socket.on("error", reject);
    socket.on("upgrade", (response) => {
      const repository = String(response.headers[REPOSITORY_HEADER]);
      socket.on("open", () => resolve({ peer: createWebSocketPeer(ws, socket), repository }));
    });
    socket.on("unexpected-response", (_request, response) => {
      void readRejection(address, response)
        .then(reject)
        .finally(() => socket.terminate());
    });
  });
}

async function readRejection(address: string, response: IncomingMessage): Promise<Error> {
  const { statusCode = 0 } = response;
  const reason = toOneLine(await text(response).catch(() => ""), 200);
  return statusCode === 401 || statusCode === 403
    ? new UserError(`The hub at ${address} refuses: ${reason}`)
    : new Error(`HTTP ${statusCode} ${reason}`.trim());
}

/** The peer closes if the other end stops answering pings. A laptop that goes to sleep does not close its sockets. */
export function createWebSocketPeer(ws: Pick<typeof Ws, "createWebSocketStream">, socket: Ws.WebSocket): RpcPeer {
  const stream = ws.createWebSocketStream(socket);
  let missedPings = 0;
  const timer = setInterval(
    () => (++missedPings > MAX_MISSED_PINGS ? socket.terminate() : socket.ping()),
    PING_INTERVAL_MS,
  );
  for (const event of ["ping", "pong", "message"]) socket.on(event, () => (missedPings = 0));
  socket.on("close", () => clearInterval(timer));
  return new RpcPeer(stream);
}
