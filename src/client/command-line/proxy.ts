import { createProxyDispatcher } from "../../adapters/channels/proxy-dispatcher";
import { hasProxy } from "../../lib/proxy";

/** Node's `fetch` reads no proxy variable. The extension does not call this, since VS Code sets up its own proxy. */
export async function applyProxyToFetch(): Promise<void> {
  if (!hasProxy()) return;
  const undici = await import("undici");
  undici.setGlobalDispatcher(createProxyDispatcher(undici));
}
