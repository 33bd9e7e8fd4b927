// The Worker's `fetch` tool.
import { lookup } from "node:dns/promises";
import { BlockList, isIP } from "node:net";
import type { FetchCall } from "../../domain/sessions/device-call";
import type { DeviceEntry } from "../../domain/sessions/entry";
import { getErrorCode, getErrorMessage, UserError } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import { getLocalPort, normalizeHost } from "../../lib/url";
import type { RunEnvironment } from "../sandbox/run-environment";

const MAX_BYTES = 1_000_000;
const MAX_REDIRECTS = 5;
const TIMEOUT_MS = 60_000;

/** An approved name must not resolve to this machine, or to a cloud's metadata service. */
const LOCAL_ADDRESSES = new BlockList();
LOCAL_ADDRESSES.addSubnet("127.0.0.0", 8);
LOCAL_ADDRESSES.addSubnet("0.0.0.0", 8);
LOCAL_ADDRESSES.addSubnet("169.254.0.0", 16);
LOCAL_ADDRESSES.addSubnet("::", 127, "ipv6");
LOCAL_ADDRESSES.addSubnet("fe80::", 10, "ipv6");

export async function runFetchCall(
  { call, url, approvals }: FetchCall,
  { network, settings }: RunEnvironment,
  signal: AbortSignal,
): Promise<DeviceEntry> {
  const host = normalizeHost(url);
  if (!host || !/^https?:\/\//i.test(url))
    throw new UserError("The url must start with https:// or http://, and name a host.");
  const address = new URL(url);
  const credential = Object.entries(settings().credentials).find(([name]) => normalizeHost(name) === host)?.[1];
  network.setApprovals(approvals);
  if (!(await network.isAllowed(host))) return { kind: "asked", permission: { kind: "hosts", hosts: [host] } };
  if (getLocalPort(host) === undefined) {
    await refuseLocalAddress(address.hostname);
    if (credential && address.protocol !== "https:")
      throw new UserError(`${host} has a credential, which goes only over https.`);
  }
  const headers = { "user-agent": "superagent", ...credential };
  const options = { headers, signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]) };
  return { kind: "result", call, outcome: "ok", text: await fetchPageText(address, host, options) };
}

/** Follows redirects only within the origin, so that neither the approval nor the credential passes to another host. */
async function fetchPageText(firstUrl: URL, host: string, options: RequestInit): Promise<string> {
  for (let url = firstUrl, redirects = 0; ; redirects++) {
    const response = await fetch(url, { ...options, redirect: "manual" }).catch((error: unknown) => {
      throw new UserError(`${host} could not be fetched (${getErrorCode(error) ?? getErrorMessage(error)}).`);
    });
    const location = response.status >= 300 && response.status < 400 && response.headers.get("location");
    if (!location) return `${response.ok ? "" : `[HTTP ${response.status}]\n`}${await readBodyAsText(response)}`;
    await response.body?.cancel();
    url = new URL(location, url);
    if (url.origin !== firstUrl.origin || redirects === MAX_REDIRECTS) return `It redirects to ${url.href}`;
  }
}

async function refuseLocalAddress(name: string): Promise<void> {
  if (isIP(name.replace(/^\[|\]$/g, ""))) return;
  // A failed lookup is no error, because behind a proxy only the proxy may be able to resolve the name.
  const addresses = await lookup(name, { all: true }).catch(() => []);
  if (addresses.some(({ address, family }) => LOCAL_ADDRESSES.check(address, family === 6 ? "ipv6" : "ipv4")))
    throw new UserError(`${name} leads to this machine or its link. Name a local service as localhost with its port.`);
}

async function readBodyAsText(response: Response): Promise<string> {
  const type = response.headers.get("content-type") ?? "text/plain";
  const chunks: Uint8Array[] = [];
  let totalBytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    totalBytes += chunk.length;
    if (totalBytes > MAX_BYTES) break;
  }
  const bytes = Buffer.concat(chunks).subarray(0, MAX_BYTES);
  if (bytes.includes(0)) return `[It is ${type}, not text. Download it with a command.]`;
  const text = new TextDecoder(/charset="?([\w-]+)/i.exec(type)?.[1]).decode(bytes);
  const cutNote = totalBytes > MAX_BYTES ? `\n[Cut after ${formatCount(MAX_BYTES, "byte")}.]` : "";
  if (!type.includes("html")) return text + cutNote;
  const { convert } = await import("html-to-text");
  const selectors = ["img", "nav", "svg"].map((selector) => ({ selector, format: "skip" }));
  return convert(text, { wordwrap: false, selectors, limits: { maxDepth: 200 } }) + cutNote;
}
