import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout } from "node:timers/promises";
import { getLocalPort, normalizeHost } from "../../../lib/url";
import { StepError } from "./step-error";

const RETRY_MS = 200;

/** Refuses every scheme but http and https. The others would show files, or the browser's own pages. */
export function resolveAddress(address: string, site: string | undefined): URL {
  const base = address.startsWith("/") ? site : undefined;
  const url = URL.canParse(address, base) ? new URL(address, base) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new StepError("address", "The url must start with http:// or https://, or be a path on the open site.");
}

/** Waits for a server on this machine to take connections. */
export async function waitForServer(url: URL, waitMs: number): Promise<void> {
  const port = getLocalPort(normalizeHost(url.href) ?? "");
  if (port === undefined) return;
  const hosts = url.hostname === "localhost" ? ["127.0.0.1", "::1"] : [url.hostname.replace(/^\[|\]$/g, "")];
  const deadline = performance.now() + waitMs;
  while (!(await Promise.all(hosts.map((host) => isListening(host, port)))).includes(true)) {
    if (performance.now() >= deadline) throw new StepError("address", `No server listens at ${url.host}.`);
    await setTimeout(RETRY_MS);
  }
}

function isListening(host: string, port: number): Promise<boolean> {
  const socket = connect({ host, port });
  return once(socket, "connect", { signal: AbortSignal.timeout(5 * RETRY_MS) })
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
