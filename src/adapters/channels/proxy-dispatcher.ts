import type * as Undici from "undici";
import { findProxy } from "../../lib/proxy";

/** Sends each request directly or through its proxy. The caller passes undici, since few runs need it loaded. */
export function createProxyDispatcher(
  { Agent, Pool, ProxyAgent }: Pick<typeof Undici, "Agent" | "Pool" | "ProxyAgent">,
  { alwaysTunnel = false } = {},
): Undici.Dispatcher {
  return new Agent({
    factory(origin, options): Undici.Dispatcher {
      const proxy = findProxy(origin);
      // Most proxies refuse a tunnel to port 80, so plain http is tunnelled only for a WebSocket.
      return proxy ? new ProxyAgent({ uri: proxy.href, proxyTunnel: alwaysTunnel }) : new Pool(origin, options);
    },
  });
}
