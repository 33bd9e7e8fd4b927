// Importing this module configures the HTTP client through which Feishu's SDK makes all of its calls.
import { defaultHttpInstance } from "@larksuiteoapi/node-sdk";
import { HttpsProxyAgent } from "https-proxy-agent";
import * as z from "zod";
import { findProxy } from "../../../lib/proxy";
import { ChannelError } from "../../../ports/channel";
import { CHANNEL_TIMEOUT_MS } from "../connection";
import { parseServiceResponse, unexpectedResponseError } from "../errors";

const text = z.string().optional();
const TokenResponse = z.object({ code: z.number(), msg: text, tenant_access_token: text });

/** The SDK fetches the token by itself, and would blame the app for any response that lacks one. */
function checkTokenResponse(body: unknown, _headers: unknown, status?: number): unknown {
  if (status !== 200) return body;
  const { code, msg, tenant_access_token } = parseServiceResponse("Feishu", TokenResponse, body);
  if (tenant_access_token) return body;
  if (code === 0) throw unexpectedResponseError("Feishu");
  throw new ChannelError(`Feishu refused the app (${msg ?? code}). Connect it again with the right id and secret.`);
}

export function createProxyAgent(url: string): HttpsProxyAgent<string> | undefined {
  const proxy = findProxy(url);
  return proxy && new HttpsProxyAgent(proxy);
}

defaultHttpInstance.defaults.timeout = CHANNEL_TIMEOUT_MS;

defaultHttpInstance.interceptors.request.use((request) => {
  const agent = createProxyAgent(request.url ?? "");
  if (request.url?.endsWith("/tenant_access_token/internal"))
    request.transformResponse = [request.transformResponse ?? [], checkTokenResponse].flat();
  // The proxy support of axios is turned off, because it would send even requests for this machine to the proxy.
  return Object.assign(request, { proxy: false, httpAgent: agent, httpsAgent: agent });
});
