import { once } from "node:events";
import { request } from "node:http";
import { createServer, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { basicAuthorization } from "./logins";

const forwardedPorts = new Set<number>();

/** Makes a local service answer at its usual port inside the sandbox. The proxy still checks each connection. */
export async function forwardLocalPort(port: number): Promise<void> {
  // macOS has no separate network for a sandbox.
  if (process.platform !== "linux" || forwardedPorts.has(port)) return;
  await once(createServer((client) => tunnelThroughProxy(client, port)).listen(port, "127.0.0.1"), "listening");
  forwardedPorts.add(port);
}

function tunnelThroughProxy(client: Socket, port: number): void {
  const proxy = new URL(process.env.HTTP_PROXY ?? "");
  const authorization = basicAuthorization(decodeURIComponent(proxy.username), decodeURIComponent(proxy.password));
  const headers = { "proxy-authorization": authorization };
  client.on("error", () => undefined);
  request({ host: "127.0.0.1", port: proxy.port, method: "CONNECT", path: `localhost:${port}`, headers })
    .on("connect", ({ statusCode }, service, head) => {
      if (statusCode !== 200) return void client.destroy();
      client.write(head);
      pipeline(client, service, client, () => undefined);
    })
    .on("error", () => client.destroy())
    .end();
}
