import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import type * as Ws from "ws";
import { messageOf, Refusal } from "../domain/refusal";
import { oneLine } from "../domain/text";
import { Peer } from "./peer";

/** What a hub is asked for. Each is a path, and a change that an older program cannot follow gets a new one. */
export const DOORS = { api: "/v1/api", loop: "/v1/loop", device: "/v1/device" };
export type Door = keyof typeof DOORS;

/** In a hub's answer: the first commit of its repository, which every clone of it has. */
export const REPOSITORY_HEADER = "superagent-repository";

const HANDSHAKE_MS = 5000;
const PING_MS = 5000;
const MISSED_PINGS = 4;

export interface Hub {
  /** Of the active hub and its standbys, in any order. */
  addresses: string[];
  token: string | undefined;
}

export interface HubPeer {
  peer: Peer;
  repository: string;
}

/** Tries each address once. It rejects with a `Refusal` if trying again cannot help. */
export async function dialHub({ addresses, token }: Hub, door: Door): Promise<HubPeer> {
  if (!token || !/^[\w-]+$/.test(token)) {
    throw new Refusal(
      `The hub needs a token${token ? ", and this is none" : ""}. Set SUPERAGENT_HUB_TOKEN, or run "Superagent: Attach to a Hub".`,
    );
  }
  const ws = await import("ws");
  const reasons: string[] = [];
  for (const address of addresses) {
    try {
      return await knock(ws, address, token, door);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      reasons.push(`${address}: ${messageOf(error) || "no connection"}`);
    }
  }
  throw new Error(`No hub answers (${reasons.join("; ")}).`);
}

function knock(ws: typeof Ws, address: string, token: string, door: Door): Promise<HubPeer> {
  const headers = { authorization: `Bearer ${token}` };
  const socket = new ws.WebSocket(address.replace(/\/*$/, DOORS[door]), { headers, handshakeTimeout: HANDSHAKE_MS });
  return new Promise((resolve, reject) => {
    socket.on("error", reject);
    socket.on("upgrade", (response) => {
      const repository = String(response.headers[REPOSITORY_HEADER]);
      socket.on("open", () => resolve({ peer: peerOn(ws, socket), repository }));
    });
    socket.on("unexpected-response", (_request, response) => {
      void turnedAway(address, response)
        .then(reject)
        .finally(() => socket.terminate());
    });
  });
}

async function turnedAway(address: string, response: IncomingMessage): Promise<Error> {
  const { statusCode = 0 } = response;
  const reason = oneLine(await text(response).catch(() => ""), 200);
  return statusCode === 401 || statusCode === 403
    ? new Refusal(`The hub at ${address} refuses: ${reason}`)
    : new Error(`HTTP ${statusCode} ${reason}`.trim());
}

/** It closes when the other end falls silent, as a sleeping laptop does with no word. */
export function peerOn(ws: Pick<typeof Ws, "createWebSocketStream">, socket: Ws.WebSocket): Peer {
  const stream = ws.createWebSocketStream(socket);
  let missed = 0;
  const timer = setInterval(() => (++missed > MISSED_PINGS ? socket.terminate() : socket.ping()), PING_MS);
  for (const sign of ["ping", "pong", "message"]) socket.on(sign, () => (missed = 0));
  socket.on("close", () => clearInterval(timer));
  return new Peer(stream);
}
