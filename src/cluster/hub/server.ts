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

interface ActiveHub {
  repository: string;
  readGrants(): Promise<TokenGrant[]>;
  accept(endpoint: HubEndpoint, peer: RpcPeer, tokenName: string): void;
}

/** A hub's HTTP and WebSocket server. Only `/health`, which says whether this hub is the active one, needs no token. */
export class HubServer {
  address = "";
  /** Stops the HTTP server. */
  close = (): void => undefined;
  private activeHub: ActiveHub | undefined;
  private readonly tokenHashesByPeer = new Map<RpcPeer, string>();
  private readonly sockets = new WebSocketServer({ noServer: true, clientTracking: false });

  static async open({ listen = DEFAULT_HUB_ADDRESS, tlsCert, tlsKey }: HubListenOptions): Promise<HubServer> {
    const [, host = "", port] = /^(.+):(\d{1,5})$/.exec(listen) ?? [];
    if (!port) throw new UserError(`--listen needs a host and a port, such as ${DEFAULT_HUB_ADDRESS}.`);
    const [cert, key] = [await readPemFile(tlsCert), await readPemFile(tlsKey)];
    if (!cert !== !key) throw new UserError("Give --tls-cert and --tls-key together.");
    const isLoopback = getLocalPort(normalizeHost(`${host}:1`) ?? "") !== undefined;
    if (!cert && !isLoopback)
      throw new UserError(`Without TLS a hub listens only on loopback, not on ${host}. Give --tls-cert and --tls-key.`);
    const server = new HubServer();
    try {
      const http = cert ? createSecureServer({ cert, key }, server.serveHealth) : createServer(server.serveHealth);
      http.on("upgrade", (request, socket, head) => void server.upgrade(request, socket, head));
      await once(http.listen(Number(port), host.replace(/^\[|\]$/g, "")), "listening");
      server.address = `${cert ? "https" : "http"}://${host}:${(http.address() as AddressInfo).port}`;
      server.close = () => http.close().closeAllConnections();
    } catch (error) {
      throw new UserError(`The hub cannot listen on ${listen}: ${getErrorMessage(error)}`);
    }
    server.sockets.on("headers", (headers) => headers.push(`${REPOSITORY_HEADER}: ${server.activeHub?.repository}`));
    return server;
  }

  /** Passing undefined disconnects every client, so that each looks for the next active hub. */
  setActiveHub(activeHub: ActiveHub | undefined): void {
    this.activeHub = activeHub;
    if (!activeHub) this.disconnectAllExcept([]);
  }

  disconnectAllExcept(grants: TokenGrant[]): void {
    for (const [peer, hash] of this.tokenHashesByPeer) if (!grants.some((grant) => grant.hash === hash)) peer.close();
  }

  private readonly serveHealth: RequestListener = ({ url }, response) => {
    if (url !== "/health") response.writeHead(404).end();
    else response.writeHead(this.activeHub ? 200 : 503).end(this.activeHub ? "active\n" : "standing by\n");
  };

  private async upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on("error", () => undefined);
    const refuse = (status: number, text: string): void => {
      const response = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\n${text}`;
      socket.end(response, () => socket.destroy());
    };
    const { activeHub } = this;
    const grants = await activeHub?.readGrants().catch(() => undefined);
    if (!activeHub || !grants || activeHub !== this.activeHub) return refuse(503, "This hub is a standby.");
    const hash = hashToken(request.headers.authorization?.replace(/^Bearer /, "") ?? "");
    const grant = grants.find((grant) => grant.hash === hash);
    if (!grant) return refuse(401, "The token is wrong, or has been revoked.");
    const endpoint = ENDPOINTS_BY_ROLE[grant.role].find((name) => HUB_ENDPOINT_PATHS[name] === request.url);
    if (!endpoint) return refuse(403, `A ${grant.role}'s token does not open ${request.url}.`);
    this.sockets.handleUpgrade(request, socket, head, (webSocket) => {
      const peer = createWebSocketPeer({ createWebSocketStream }, webSocket);
      this.tokenHashesByPeer.set(peer, hash);
      void peer.closed.then(() => this.tokenHashesByPeer.delete(peer));
      activeHub.accept(endpoint, peer, grant.name);
    });
  }
}
