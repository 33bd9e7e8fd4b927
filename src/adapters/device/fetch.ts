import { lookup } from "node:dns/promises";
import { BlockList, isIP } from "node:net";
import { getErrorCode, getErrorMessage, UserError } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import { getLocalPort, normalizeHost } from "../../lib/url";

const MAX_BYTES = 1_000_000;
const MAX_REDIRECTS = 5;
const TIMEOUT_MS = 60_000;

/** An approved name must not lead to this machine, or to a cloud's metadata service. */
const LOCAL_ADDRESSES = new BlockList();
for (const [net, bits] of [
  ["127.0.0.0", 8],
  ["0.0.0.0", 8],
  ["169.254.0.0", 16],
] as const)
  LOCAL_ADDRESSES.addSubnet(net, bits);
for (const [net, bits] of [
  ["::", 127],
  ["fe80::", 10],
] as const)
  LOCAL_ADDRESSES.addSubnet(net, bits, "ipv6");

export function parseFetchUrl(text: string): { url: URL; host: string } {
  const host = normalizeHost(text);
  if (!host || !/^https?:\/\//i.test(text))
    throw new UserError("The url must start with https:// or http://, and name a host.");
  return { url: new URL(text), host };
}

/** Follows redirects only within the origin, so that neither the approval nor the credential passes to another. */
export async function fetchPageText(
  address: string,
  credential: Record<string, string> | undefined,
  stop: AbortSignal,
): Promise<string> {
  const { url: first, host } = parseFetchUrl(address);
  const local = getLocalPort(host) !== undefined;
  if (!local) await refuseLocalAddress(first.hostname);
  if (credential && !local && first.protocol !== "https:")
    throw new UserError(`${host} has a credential, which goes only over https.`);
  const headers = { "user-agent": "superagent", ...credential };
  const signal = AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT_MS)]);
  for (let url = first, redirects = 0; ; redirects++) {
    const response = await fetch(url, { headers, signal, redirect: "manual" }).catch((error: unknown) => {
      throw new UserError(`${host} could not be fetched (${getErrorCode(error) ?? getErrorMessage(error)}).`);
    });
    const location = response.status >= 300 && response.status < 400 && response.headers.get("location");
    if (!location) return `${response.ok ? "" : `[HTTP ${response.status}]\n`}${await readBodyAsText(response)}`;
    await response.body?.cancel();
    url = new URL(location, url);
    if (url.origin !== first.origin || redirects === MAX_REDIRECTS) return `It redirects to ${url.href}`;
  }
}

async function refuseLocalAddress(name: string): Promise<void> {
  if (isIP(name.replace(/^\[|\]$/g, ""))) return;
  // Behind a proxy, only the proxy may be able to resolve it.
  const addresses = await lookup(name, { all: true }).catch(() => []);
  if (addresses.some(({ address, family }) => LOCAL_ADDRESSES.check(address, family === 6 ? "ipv6" : "ipv4")))
    throw new UserError(`${name} leads to this machine or its link. Name a local service as localhost with its port.`);
}

async function readBodyAsText(response: Response): Promise<string> {
  const type = response.headers.get("content-type") ?? "text/plain";
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BYTES) break;
  }
  const bytes = Buffer.concat(chunks).subarray(0, MAX_BYTES);
  if (bytes.includes(0)) return `[It is ${type}, not text. Download it with a command.]`;
  const text = new TextDecoder(/charset="?([\w-]+)/i.exec(type)?.[1]).decode(bytes);
  const cut = size > MAX_BYTES ? `\n[Cut after ${formatCount(MAX_BYTES, "byte")}.]` : "";
  if (!type.includes("html")) return text + cut;
  const { convert } = await import("html-to-text");
  const selectors = ["img", "nav", "svg"].map((selector) => ({ selector, format: "skip" }));
  return convert(text, { wordwrap: false, selectors, limits: { maxDepth: 200 } }) + cut;
}
