import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { requestOver } from "./request-over";
import type { RunningSite } from "./start-site";

/** An editor that runs in a browser sends its login along in these cookies, which the sandbox must not get. */
const EDITOR_COOKIE = /^\s*(code-server-session|vscode-)/;

/** Serves a sandbox's site on a free loopback port of this machine, over HTTP and websockets. */
export class SiteGateway {
  private readonly server = createServer({ requestTimeout: 0 });
  private readonly sockets = new Set<Duplex>();
  /** Browsers share cookies among all ports of `localhost`, but not with a name below it. */
  private readonly name = `preview-${randomBytes(4).toString("hex")}.localhost`;
  private readonly allowedHosts = new Set<string>();
  private readonly siteUrl: URL;

  private constructor(
    private readonly site: Pick<RunningSite, "url" | "connect">,
    private readonly onRequest: () => void,
  ) {
    this.siteUrl = new URL(site.url);
    this.server.on("connection", (socket) => {
      this.sockets.add(socket);
      socket.on("close", () => this.sockets.delete(socket));
    });
    this.server.on("request", (incoming: IncomingMessage, response: ServerResponse) => {
      this.forward(incoming, response).catch(() => refuse(response, 502, "The site no longer answers."));
    });
    this.server.on("upgrade", (incoming, socket, head) => {
      socket.on("error", () => undefined);
      this.upgrade(incoming, socket, head).catch(() => socket.destroy());
    });
  }

  static async open(site: Pick<RunningSite, "url" | "connect">, onRequest: () => void): Promise<SiteGateway> {
    const gateway = new SiteGateway(site, onRequest);
    await once(gateway.server.listen(0, "127.0.0.1"), "listening");
    for (const name of [gateway.name, "localhost", "127.0.0.1"]) gateway.allowHost(`${name}:${gateway.port}`);
    return gateway;
  }

  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  get url(): string {
    return `http://${this.name}:${this.port}${this.siteUrl.pathname}`;
  }

  /**
   * Also answers under this host and port, as when an editor forwards it. Any other is refused: it may be a stranger's
   * name that points here, or the editor's own address, under which the page could control the editor.
   */
  allowHost(host: string): void {
    this.allowedHosts.add(host);
  }

  close(): void {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private async forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!this.isAllowed(incoming)) return refuse(response, 421, "A preview does not answer for this address.");
    this.onRequest();
    const connection = await this.site.connect();
    if (response.destroyed) return void connection.destroy();
    response.on("close", () => connection.destroy());
    const { method, url: path } = incoming;
    const outgoing = requestOver(connection, { method, path, headers: this.toSiteHeaders(incoming) });
    incoming.pipe(outgoing.on("error", () => undefined));
    const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
    const { location } = answer.headers;
    const ownLocation = location?.startsWith(`${this.siteUrl.origin}/`) && location.slice(this.siteUrl.origin.length);
    response.writeHead(answer.statusCode ?? 502, { ...answer.headers, ...(ownLocation && { location: ownLocation }) });
    pipeline(answer, response, () => undefined);
  }

  private async upgrade(incoming: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    if (!this.isAllowed(incoming)) return void socket.destroy();
    const connection = await this.site.connect();
    const headers = Object.entries(this.toSiteHeaders(incoming)).map(([name, value]) => `${name}: ${String(value)}`);
    connection.write([`${incoming.method} ${incoming.url} HTTP/1.1`, ...headers, "", ""].join("\r\n"), "latin1");
    if (head.length > 0) connection.write(head);
    pipeline(socket, connection, socket, () => undefined);
  }

  private isAllowed({ headers }: IncomingMessage): boolean {
    return this.allowedHosts.has(headers.host ?? "");
  }

  /** Development servers refuse hosts and origins but their own. Another site's origin stays, so that they can. */
  private toSiteHeaders({ headers }: IncomingMessage): IncomingHttpHeaders {
    const { origin = "", cookie = "" } = headers;
    const isOwnOrigin = this.allowedHosts.has(origin.replace(/^https?:\/\//, ""));
    const cookies = cookie.split(";").filter((pair) => !EDITOR_COOKIE.test(pair));
    const kept = Object.entries(headers).filter(([name]) => !/^(cookie|forwarded|x-forwarded-.*)$/.test(name));
    return {
      ...Object.fromEntries(kept),
      host: this.siteUrl.host,
      ...(isOwnOrigin && { origin: this.siteUrl.origin }),
      ...(cookies.some(Boolean) && { cookie: cookies.join(";").trim() }),
    };
  }
}

function refuse(response: ServerResponse, status: number, text: string): void {
  if (response.headersSent) response.destroy();
  else response.writeHead(status, { "content-type": "text/plain" }).end(text);
}
