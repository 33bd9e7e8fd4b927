const LOOPBACK_NAME = /^(localhost|127\.0\.0\.1|\[::1\])$/;

/**
 * Returns the name under which a host is approved, or undefined if the text names no single host. The name includes the
 * port unless that is 80 or 443. A service on this machine is always named `localhost:` and its port.
 */
export function normalizeHost(address: string): string | undefined {
  const text = address.includes("://") ? address.trim() : `http://${address.trim()}`;
  if (!URL.canParse(text)) return undefined;
  const url = new URL(text);
  const name = url.hostname.toLowerCase().replace(/\.$/, "");
  if (!/^([\w.-]+|\[[\da-f:]+\])$/.test(name)) return undefined;
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  if (LOOPBACK_NAME.test(name)) return `localhost:${port}`;
  return port === "80" || port === "443" ? name : `${name}:${port}`;
}

export function getLocalPort(host: string): number | undefined {
  return host.startsWith("localhost:") ? Number(host.slice("localhost:".length)) : undefined;
}
