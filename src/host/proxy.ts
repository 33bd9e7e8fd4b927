import { proxyDispatcher } from "../adapters/channels/proxy-dispatcher";
import { hasProxy } from "../domain/proxy";

/** Node's `fetch` reads no proxy variable. The extension does not call this, since VS Code sets up its own proxy. */
export async function applyProxyToFetch(): Promise<void> {
  if (!hasProxy()) return;
  const undici = await import("undici");
  undici.setGlobalDispatcher(proxyDispatcher(undici));
}
