import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, STATUS_CODES } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { createWebSocketStream, WebSocketServer } from "ws";
import { type Door, DOORS, peerOn, REPOSITORY_HEADER } from "../../api/hub-socket";
import type { Peer } from "../../api/peer";
import { hostOf, localPort } from "../../domain/host";
import { messageOf, Refusal } from "../../domain/refusal";
import { DEFAULT_LISTEN, type HubOptions } from "../../host/cluster";
import { readPem } from "../temporal";
import { DOORS_OF, type Grant, hashOf } from "../tokens";

/** A hub while it is the active one. */
export interface Reception {
  repository: string;
  grants(): Promise<Grant[]>;
  admit(door: Door, peer: Peer, name: string): void;
}

/** Where everything reaches a hub. Without a token there is only `/health`, which tells the active hub from a standby. */
export class Entrance {
  address = "";
  private reception: Reception | undefined;
  private readonly guests = new Map<Peer, string>();
  private readonly sockets = new WebSocketServer({ noServer: true, clientTracking: false });
  private stop = (): void => undefined;

  static async open({ listen = DEFAULT_LISTEN, tlsCert, tlsKey }: HubOptions): Promise<Entrance> {
    const [, host = "", port] = /^(.+):(\d{1,5})$/.exec(listen) ?? [];
    if (!port) throw new Refusal(`--listen needs a host and a port, such as ${DEFAULT_LISTEN}.`);
    const [cert, key] = [await readPem(tlsCert), await readPem(tlsKey)];
    if (!cert !== !key) throw new Refusal("Give --tls-cert and --tls-key together.");
    if (!cert && localPort(hostOf(`${host}:1`) ?? "") === undefined)
      throw new Refusal(
        `Without TLS a hub listens only on loopback, and not on ${host}. Give --tls-cert and --tls-key.`,
      );
    const entrance = new Entrance();
    try {
      const server = cert ? createSecureServer({ cert, key }, entrance.health) : createServer(entrance.health);
      server.on(
        "upgrade",
        (request: IncomingMessage, socket: Duplex, head: Buffer) => void entrance.upgrade(request, socket, head),
      );
      await once(server.listen(Number(port), host.replace(/^\[|\]$/g, "")), "listening");
      entrance.address = `${cert ? "https" : "http"}://${host}:${(server.address() as AddressInfo).port}`;
      entrance.stop = () => server.close().closeAllConnections();
    } catch (error) {
      throw new Refusal(`The hub cannot listen on ${listen}: ${messageOf(error)}`);
    }
    entrance.sockets.on("headers", (headers) =>
      headers.push(`${REPOSITORY_HEADER}: ${entrance.reception?.repository}`),
    );
    return entrance;
  }

  /** With none, everyone is sent away to find the next hub. */
  receive(reception: Reception | undefined): void {
    this.reception = reception;
    if (!reception) this.keepOnly([]);
  }

  keepOnly(grants: Grant[]): void {
    for (const [peer, hash] of this.guests) if (!grants.some((grant) => grant.hash === hash)) peer.close();
  }

  close(): void {
    this.stop();
  }

  private readonly health: RequestListener = ({ url }, response) => {
    if (url !== "/health") response.writeHead(404).end();
    else response.writeHead(this.reception ? 200 : 503).end(this.reception ? "active\n" : "standing by\n");
  };

  private async upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on("error", () => undefined);
    const refuse = (status: number, text: string): void =>
      void socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\n${text}`, () =>
        socket.destroy(),
      );
    const { reception } = this;
    const grants = await reception?.grants().catch(() => undefined);
    if (!reception || !grants || reception !== this.reception) return refuse(503, "It is standing by.");
    const hash = hashOf(request.headers.authorization?.replace(/^Bearer /, "") ?? "");
    const grant = grants.find((one) => one.hash === hash);
    if (!grant) return refuse(401, "The token is wrong, or has been revoked.");
    const door = DOORS_OF[grant.role].find((one) => DOORS[one] === request.url);
    if (!door) return refuse(403, `A ${grant.role}'s token does not open ${request.url}.`);
    this.sockets.handleUpgrade(request, socket, head, (opened) => {
      const peer = peerOn({ createWebSocketStream }, opened);
      this.guests.set(peer, hash);
      void peer.closed.then(() => this.guests.delete(peer));
      reception.admit(door, peer, grant.name);
    });
  }
}
