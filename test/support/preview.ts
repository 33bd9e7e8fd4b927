import { once } from "node:events";
import { request } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect } from "vitest";

/** Starts `superagent preview`, and resolves once it has printed its address. */
export async function startPreview(cli, ticket, args = ["--no-open"], options) {
  const started = cli.start(["preview", ticket.id, "--json", ...args], options);
  const failed = started.ended.then(({ stderr }) => Promise.reject(new Error(stderr)));
  await Promise.race([failed, expect.poll(() => started.seen.stdout).toContain("\n")]);
  return { ...started, ...JSON.parse(started.seen.stdout) };
}

/** Asks as a browser does, which takes every name below `localhost` for this machine. */
export async function askPreview(url, path = "/", { headers, method, body } = {}) {
  const { host, port } = new URL(url);
  const outgoing = request({ host: "127.0.0.1", port, path, method, headers: { host, ...headers }, agent: false });
  const [response] = await once(outgoing.end(body), "response");
  return { status: response.statusCode, headers: response.headers, text: String(await buffer(response)) };
}
