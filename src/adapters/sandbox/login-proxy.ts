// Runs in the keeper. The library's proxy hands it the connections that the gate has admitted to a host with a login.
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { Agent, createServer, type IncomingMessage, request, type Server, type ServerResponse } from "node:http";
import { Agent as SecureAgent } from "node:https";
import { isIP, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Duplex, pipeline } from "node:stream";
import { connect, createSecureContext, TLSSocket } from "node:tls";
import { generateCa } from "@anthropic-ai/sandbox-runtime";
import { createMitmCA, disposeMitmCA, type MitmCA } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-ca.js";
import { secureContextFor } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-leaf.js";
import {
  connectViaParentProxy,
  dialDirect,
  resolveParentProxy,
  selectParentProxyUrl,
  shouldBypassParentProxy,
  stripBrackets,
  stripHopByHop,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import { getErrorMessage } from "../../lib/errors";
import { normalizeHost } from "../../lib/url";
import { findLoginForRequest, isLoopbackUrl, type RegistryLogin } from "./logins";

/** The only headers that go with a login. Some others make a server take another method or path than the request's. */
const HEADERS_SENT_WITH_LOGIN = /^(accept(-\w+)?|user-agent|range|if-[\w-]+|cache-control|pragma|(npm|pacote)-[\w-]+)$/;

/** Adds the person's logins to the requests that read from their registries. */
export class LoginProxy {
  private readonly plain = new Agent({ keepAlive: true });
  private readonly secure = new SecureAgent({ keepAlive: true });
  private readonly server: Server;
  /** The registry at the other end of each connection that came through a tunnel. */
  private readonly origins = new WeakMap<Duplex, string>();

  private constructor(
    private readonly logins: RegistryLogin[],
    trusted: string[],
    /** Holds the socket. */
    readonly socketFolder: string,
    private readonly authority: MitmCA | undefined,
  ) {
    const secureContext = createSecureContext({ ca: trusted });
    this.secure.createConnection = ({ host, port }, done) => {
      const name = host ?? "";
      connectTo(name, Number(port)).then(
        (socket) => done?.(null, connect({ socket, secureContext, host: name, servername: isIP(name) ? "" : name })),
        (error: unknown) => done?.(new Error(getErrorMessage(error)), undefined as never),
      );
      return undefined;
    };
    this.server = createServer({ requestTimeout: 0 }, (incoming, response) => this.relay(incoming, response));
    this.server.on("connect", ({ url = "" }: IncomingMessage, client: Socket) => this.tunnel(url, client));
  }

  /** `trusted` are the certificates by which it checks the registries. */
  static async start(logins: RegistryLogin[], trusted: string[]): Promise<LoginProxy> {
    const authority = logins.some(({ scope }) => scope.startsWith("https:"))
      ? await createCertificateAuthority()
      : undefined;
    const proxy = new LoginProxy(logins, trusted, await mkdtemp(join(tmpdir(), "superagent-")), authority);
    await once(proxy.server.listen(proxy.mitmOptions.socketPath), "listening");
    return proxy;
  }

  /** For the library's `mitmProxy` option, which tells hosts apart by name but not by port. */
  get mitmOptions(): { socketPath: string; domains: string[] } {
    const domains = this.logins
      .map(({ scope }) => new URL(scope))
      .flatMap((url) => [stripBrackets(url.hostname), ...(isLoopbackUrl(url) ? ["localhost"] : [])]);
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

  private tunnel(target: string, client: Socket): void {
    const accept = (): boolean => client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    const [, host = "", port = ""] = /^(.*):(\d+)$/.exec(target) ?? [];
    client.on("error", () => client.destroy());
    const registry = this.logins
      .map(({ scope }) => new URL(scope))
      .find((url) => normalizeHost(url.origin) === normalizeHost(target) && portOf(url) === Number(port));
    if (!registry) {
      connectTo(stripBrackets(host), Number(port)).then(
        (service) => (accept(), pipeline(client, service, client, () => undefined)),
        () => client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n"),
      );
      return;
    }
    accept();
    const secureContext =
      registry.protocol === "https:" &&
      this.authority &&
      secureContextFor(this.authority, stripBrackets(registry.hostname));
    const connection = secureContext ? new TLSSocket(client, { isServer: true, secureContext }) : client;
    this.origins.set(connection, registry.origin);
    this.server.emit("connection", connection);
  }

  /** A redirect goes back to the command, whose next request is judged by itself. */
  private relay(incoming: IncomingMessage, response: ServerResponse): void {
    const { method = "", url: target = "" } = incoming;
    const origin = this.origins.get(incoming.socket);
    const address = `${origin ?? ""}${target}`;
    if ((origin && !target.startsWith("/")) || !/^https?:/.test(address) || !URL.canParse(address))
      return void response.writeHead(400).end();
    const url = new URL(address);
    const login = findLoginForRequest(this.logins, method, url);
    const theirs = Object.entries(stripHopByHop(incoming.headers)).filter(
      ([name]) => !login || HEADERS_SENT_WITH_LOGIN.test(name),
    );
    const headers = {
      ...Object.fromEntries(theirs),
      host: url.host,
      ...(login && { authorization: login.authorization }),
      ...(!login && incoming.headers["transfer-encoding"] && { "transfer-encoding": "chunked" }),
    };
    const fail = (error: unknown): void => {
      if (response.headersSent) response.destroy();
      else response.writeHead(502).end(`${url.host} could not be reached: ${getErrorMessage(error)}`);
    };
    try {
      const agent = url.protocol === "https:" ? this.secure : this.plain;
      const outgoing = request(url, { method, headers, agent }, (answer) => {
        // A session's cookie would let a command do all that the login can.
        const shown = Object.entries(stripHopByHop(answer.headers)).filter(
          ([name]) => !login || !["set-cookie", "authorization"].includes(name),
        );
        response.writeHead(answer.statusCode ?? 502, Object.fromEntries(shown));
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

/** Its key stays in memory. The library also writes a list of certificates, which is not needed. */
async function createCertificateAuthority(): Promise<MitmCA> {
  const { certPem, keyPem } = generateCa({ cn: "Superagent sandbox" });
  const authority = createMitmCA({ caCertPem: certPem, caKeyPem: keyPem });
  await disposeMitmCA(authority);
  return authority;
}

/** Goes through the person's own proxy where the library would. */
function connectTo(host: string, port: number): Promise<Socket> {
  const parent = resolveParentProxy();
  const proxy = parent && !shouldBypassParentProxy(parent, host) && selectParentProxyUrl(parent, { isHttps: true });
  return proxy ? connectViaParentProxy(proxy, host, port) : dialDirect(host, port, undefined);
}

function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}
