import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, STATUS_CODES } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { createWebSocketStream, WebSocketServer } from "ws";
import {
  createWebSocketPeer,
  HUB_ENDPOINT_PATHS,
  type HubEndpoint,
  REPOSITORY_HEADER,
} from "../../api/transports/hub-socket";
import { DEFAULT_HUB_ADDRESS, type HubListenOptions } from "../../client/command-line/cluster-commands";
import { getErrorMessage, UserError } from "../../lib/errors";
import type { RpcPeer } from "../../lib/rpc/peer";
import { getLocalPort, normalizeHost } from "../../lib/url";
import { readPemFile } from "../temporal";
import { ENDPOINTS_BY_ROLE, hashToken, type TokenGrant } from "../tokens";

/** A hub while it is the active one. */
export interface ActiveHub {
  repository: string;
  readGrants(): Promise<TokenGrant[]>;
  accept(door: HubEndpoint, peer: RpcPeer, name: string): void;
}

/** Where everything reaches a hub. Without a token there is only `/health`, which tells the active hub from a standby. */
export class HubServer {
  address = "";
  private reception: ActiveHub | undefined;
  private readonly guests = new Map<RpcPeer, string>();
  private readonly sockets = new WebSocketServer({ noServer: true, clientTracking: false });
  private stop = (): void => undefined;

  static async open({ listen = DEFAULT_HUB_ADDRESS, tlsCert, tlsKey }: HubListenOptions): Promise<HubServer> {
    const [, host = "", port] = /^(.+):(\d{1,5})$/.exec(listen) ?? [];
    if (!port) throw new UserError(`--listen needs a host and a port, such as ${DEFAULT_HUB_ADDRESS}.`);
    const [cert, key] = [await readPemFile(tlsCert), await readPemFile(tlsKey)];
    if (!cert !== !key) throw new UserError("Give --tls-cert and --tls-key together.");
    if (!cert && getLocalPort(normalizeHost(`${host}:1`) ?? "") === undefined)
      throw new UserError(
        `Without TLS a hub listens only on loopback, and not on ${host}. Give --tls-cert and --tls-key.`,
      );
    const entrance = new HubServer();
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
      throw new UserError(`The hub cannot listen on ${listen}: ${getErrorMessage(error)}`);
    }
    entrance.sockets.on("headers", (headers) =>
      headers.push(`${REPOSITORY_HEADER}: ${entrance.reception?.repository}`),
    );
    return entrance;
  }

  /** With none, everyone is sent away to find the next hub. */
  setActiveHub(reception: ActiveHub | undefined): void {
    this.reception = reception;
    if (!reception) this.disconnectAllExcept([]);
  }

  disconnectAllExcept(grants: TokenGrant[]): void {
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
    const grants = await reception?.readGrants().catch(() => undefined);
    if (!reception || !grants || reception !== this.reception) return refuse(503, "It is standing by.");
    const hash = hashToken(request.headers.authorization?.replace(/^Bearer /, "") ?? "");
    const grant = grants.find((one) => one.hash === hash);
    if (!grant) return refuse(401, "The token is wrong, or has been revoked.");
    const door = ENDPOINTS_BY_ROLE[grant.role].find((one) => HUB_ENDPOINT_PATHS[one] === request.url);
    if (!door) return refuse(403, `A ${grant.role}'s token does not open ${request.url}.`);
    this.sockets.handleUpgrade(request, socket, head, (opened) => {
      const peer = createWebSocketPeer({ createWebSocketStream }, opened);
      this.guests.set(peer, hash);
      void peer.closed.then(() => this.guests.delete(peer));
      reception.accept(door, peer, grant.name);
    });
  }
}
