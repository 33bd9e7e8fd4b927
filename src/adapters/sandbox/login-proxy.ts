import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { Agent, createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { isIP, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Duplex, pipeline } from "node:stream";
import { connect, createSecureContext, TLSSocket } from "node:tls";
import {
  createMitmCA,
  disposeMitmCA,
  generateCa,
  type MitmCA,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-ca.js";
import { secureContextFor } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-leaf.js";
import * as parentProxy from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import { getErrorMessage } from "../../lib/errors";
import { normalizeHost } from "../../lib/url";
import { findLoginForRequest, isLoopbackUrl, type RegistryLogin } from "./logins";

/** Only these headers go with a login, since some others can override a request's method or path on the server. */
const HEADERS_SENT_WITH_LOGIN = /^(accept(-\w+)?|user-agent|range|if-[\w-]+|cache-control|pragma|(npm|pacote)-[\w-]+)$/;
const TUNNEL_ACCEPTED = "HTTP/1.1 200 Connection Established\r\n\r\n";
const TUNNEL_FAILED = "HTTP/1.1 502 Bad Gateway\r\n\r\n";

/**
 * Adds the user's logins to the requests that read from their registries. It runs in the supervisor, where the sandbox
 * library's proxy hands it each allowed connection to a host that has a login.
 */
export class LoginProxy {
  private readonly httpAgent = new Agent({ keepAlive: true });
  private readonly httpsAgent = new HttpsAgent({ keepAlive: true });
  private readonly server = createServer({ requestTimeout: 0 }, (incoming, response) => this.relay(incoming, response));
  private readonly registryUrls: URL[];
  /** For each connection that came through a tunnel, the origin of the registry that it is for. */
  private readonly tunnelOrigins = new WeakMap<Duplex, string>();

  private constructor(
    private readonly logins: RegistryLogin[],
    trustedCertificates: string[],
    readonly socketFolder: string,
    private readonly authority: MitmCA | undefined,
  ) {
    this.registryUrls = logins.map(({ scope }) => new URL(scope));
    const secureContext = createSecureContext({ ca: trustedCertificates });
    this.httpsAgent.createConnection = (options, done) => {
      const host = options.host ?? "";
      connectTo(host, Number(options.port)).then(
        (socket) => done?.(null, connect({ socket, secureContext, host, servername: isIP(host) ? "" : host })),
        (error: unknown) => done?.(new Error(getErrorMessage(error)), undefined as never),
      );
      return undefined;
    };
    this.server.on("connect", ({ url = "" }: IncomingMessage, client: Socket) => this.openTunnel(url, client));
  }

  /** The registries' own certificates are checked against `trustedCertificates`. */
  static async start(logins: RegistryLogin[], trustedCertificates: string[]): Promise<LoginProxy> {
    const authority = logins.some(({ scope }) => scope.startsWith("https:")) ? await createAuthority() : undefined;
    const proxy = new LoginProxy(logins, trustedCertificates, await mkdtemp(join(tmpdir(), "superagent-")), authority);
    await once(proxy.server.listen(proxy.mitmOptions.socketPath), "listening");
    return proxy;
  }

  /** The value for the sandbox library's `mitmProxy` option, which tells hosts apart by name but not by port. */
  get mitmOptions(): { socketPath: string; domains: string[] } {
    const domains = this.registryUrls.flatMap((url) => [
      bareHostname(url),
      ...(isLoopbackUrl(url) ? ["localhost"] : []),
    ]);
    return { socketPath: join(this.socketFolder, "logins"), domains };
  }

  /** The certificate that commands must trust, in PEM. */
  get caCertificate(): string {
    return this.authority?.certPem ?? "";
  }

  async close(): Promise<void> {
    this.server.close();
    await rm(this.socketFolder, { recursive: true, force: true });
  }

  /** A tunnel to a registry ends here, so that its requests can be read. A tunnel to another port is only passed on. */
  private openTunnel(target: string, client: Socket): void {
    const [, host = "", port = ""] = /^(.*):(\d+)$/.exec(target) ?? [];
    client.on("error", () => client.destroy());
    const registry = this.registryUrls.find(
      (url) => normalizeHost(url.origin) === normalizeHost(target) && getPort(url) === Number(port),
    );
    if (!registry) {
      const passOn = (service: Socket): void => {
        client.write(TUNNEL_ACCEPTED);
        pipeline(client, service, client, () => undefined);
      };
      connectTo(parentProxy.stripBrackets(host), Number(port)).then(passOn, () => client.end(TUNNEL_FAILED));
      return;
    }
    client.write(TUNNEL_ACCEPTED);
    const authority = registry.protocol === "https:" && this.authority;
    const secureContext = authority && secureContextFor(authority, bareHostname(registry));
    const connection = secureContext ? new TLSSocket(client, { isServer: true, secureContext }) : client;
    this.tunnelOrigins.set(connection, registry.origin);
    this.server.emit("connection", connection);
  }

  /** A redirect is not followed. It goes back to the command, whose next request is then checked like any other. */
  private relay(incoming: IncomingMessage, response: ServerResponse): void {
    const { method = "", url: target = "" } = incoming;
    const origin = this.tunnelOrigins.get(incoming.socket);
    const address = `${origin ?? ""}${target}`;
    if ((origin && !target.startsWith("/")) || !/^https?:/.test(address) || !URL.canParse(address))
      return void response.writeHead(400).end();
    const url = new URL(address);
    const login = findLoginForRequest(this.logins, method, url);
    const headers = {
      ...copyHeaders(incoming, (name) => !login || HEADERS_SENT_WITH_LOGIN.test(name)),
      host: url.host,
      ...(login && { authorization: login.authorization }),
      ...(!login && incoming.headers["transfer-encoding"] && { "transfer-encoding": "chunked" }),
    };
    const fail = (error: unknown): void => {
      if (response.headersSent) response.destroy();
      else response.writeHead(502).end(`${url.host} could not be reached: ${getErrorMessage(error)}`);
    };
    try {
      const agent = url.protocol === "https:" ? this.httpsAgent : this.httpAgent;
      const outgoing = request(url, { method, headers, agent }, (answer) => {
        // A session cookie would let a command do everything that the login can.
        const safeHeaders = copyHeaders(answer, (name) => !login || !["set-cookie", "authorization"].includes(name));
        response.writeHead(answer.statusCode ?? 502, safeHeaders);
        pipeline(answer, response, () => undefined);
      }).on("error", fail);
      response.on("close", () => response.writableFinished || outgoing.destroy());
      if (login) outgoing.end();
      else incoming.pipe(outgoing);
    } catch (error) {
      fail(error);
    }
  }
}

function copyHeaders({ headers }: IncomingMessage, isKept: (name: string) => boolean): IncomingMessage["headers"] {
  return Object.fromEntries(Object.entries(parentProxy.stripHopByHop(headers)).filter(([name]) => isKept(name)));
}

/** The authority's key stays in memory. Disposing only deletes a list of certificates that the library has written. */
async function createAuthority(): Promise<MitmCA> {
  const { certPem, keyPem } = generateCa({ cn: "Superagent sandbox" });
  const authority = createMitmCA({ caCertPem: certPem, caKeyPem: keyPem });
  await disposeMitmCA(authority);
  return authority;
}

/** Connects through the user's own proxy wherever the sandbox library would. */
function connectTo(host: string, port: number): Promise<Socket> {
  const parent = parentProxy.resolveParentProxy();
  const usesProxy = parent && !parentProxy.shouldBypassParentProxy(parent, host);
  const proxy = usesProxy && parentProxy.selectParentProxyUrl(parent, { isHttps: true });
  return proxy ? parentProxy.connectViaParentProxy(proxy, host, port) : parentProxy.dialDirect(host, port, undefined);
}

/** Returns the host name without the brackets that a URL puts around an IPv6 address. */
function bareHostname(url: URL): string {
  return parentProxy.stripBrackets(url.hostname);
}

function getPort(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}
