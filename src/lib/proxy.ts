import { getErrorMessage, UserError } from "./errors";

const IPV4 = /^\d+(\.\d+){3}$/;
const ALWAYS_DIRECT = ["localhost", "127.0.0.0/8", "::1", "0.0.0.0"];

/** Returns the name of the variable that sets the proxy for a scheme. Mail and WebSockets use the proxy for https. */
function findProxyVariable(protocol: string, env: NodeJS.ProcessEnv): string | undefined {
  const scheme = protocol === "http:" || protocol === "ws:" ? "http" : "https";
  return [`${scheme}_proxy`, "all_proxy"]
    .flatMap((name) => [name, name.toUpperCase()])
    .find((name) => env[name]?.trim());
}

/** Returns the environment's proxy for an address. This machine and the hosts in NO_PROXY are reached directly. */
export function findProxy(address: string | URL, env = process.env): URL | undefined {
  const url = new URL(address);
  const variable = findProxyVariable(url.protocol, env);
  const directHosts = [...ALWAYS_DIRECT, ...(env.no_proxy || env.NO_PROXY || "").split(/[\s,]+/)];
  if (!variable || directHosts.some((entry) => matchesNoProxyEntry(entry.toLowerCase(), url))) return undefined;
  const value = env[variable]?.trim() ?? "";
  const proxy = value.includes("://") ? value : `http://${value}`;
  // The message leaves out the variable's value, since that may hold a password.
  if (!/^https?:/i.test(proxy) || !URL.canParse(proxy))
    throw new UserError(
      `${variable} does not name an HTTP proxy. Set it to an address such as http://proxy:3128, or add ${url.hostname} to NO_PROXY.`,
    );
  return new URL(proxy);
}

/** An entry is `*`, a domain with its subdomains, an IP address or a range of IPv4 addresses, and may have a port. */
function matchesNoProxyEntry(entry: string, url: URL): boolean {
  const [, name = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (url.port || (/^(http|ws):/.test(url.protocol) ? "80" : "443"))) return false;
  const unwrap = (text: string): string => text.replace(/^\[|\]$|\.$/g, "");
  const host = unwrap(url.hostname.toLowerCase());
  const [network = "", bits = "32"] = unwrap(name).split("/");
  if (IPV4.test(network))
    return IPV4.test(host) && leadingBits(host, Number(bits)) === leadingBits(network, Number(bits));
  return name === "*" || (network !== "" && `.${host}`.endsWith(`.${network.replace(/^\*?\./, "")}`));
}

function leadingBits(address: string, bits: number): number {
  return Math.floor(address.split(".").reduce((sum, byte) => sum * 256 + Number(byte), 0) / 2 ** (32 - bits));
}

export function hasProxy(): boolean {
  return ["http:", "https:"].some((protocol) => findProxyVariable(protocol, process.env));
}

/** Returns advice for a person when an address cannot be reached, or undefined if no proxy is in use for it. */
export function getProxyAdvice(address: string): string | undefined {
  try {
    const proxy = findProxy(address);
    return proxy && `Check the proxy ${proxy.host} and its login, or add ${new URL(address).hostname} to NO_PROXY.`;
  } catch (error) {
    return getErrorMessage(error);
  }
}

/** Describes a proxy's refusal to open a tunnel, if that is the error. undici gives the status only in its message. */
export function describeProxyRefusal(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const status = /Proxy (?:response|Authentication Required) \((\d+)\)/.exec(error.message)?.[1];
  return status ? `the proxy answered ${status}` : describeProxyRefusal(error.cause);
}
