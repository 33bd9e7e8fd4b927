import { defaultHttpInstance } from "@larksuiteoapi/node-sdk";
import { HttpsProxyAgent } from "https-proxy-agent";
import * as z from "zod";
import { findProxy } from "../../../lib/proxy";
import { ChannelError } from "../../../ports/channel";
import { parseServiceResponse, unexpectedResponseError } from "../errors";
import { CHANNEL_TIMEOUT_MS } from "../rate-limiter";

// Sets up the HTTP client that the SDK makes all of its calls with.

const FeishuTokenResponse = z.object({
  code: z.number(),
  msg: z.string().optional(),
  tenant_access_token: z.string().optional(),
});

/** The SDK fetches the token by itself, and would blame the app for any answer that lacks one. */
function checkTokenResponse(answer: unknown, _headers: unknown, status?: number): unknown {
  if (status !== 200) return answer;
  const { code, msg, tenant_access_token } = parseServiceResponse("Feishu", FeishuTokenResponse, answer);
  if (tenant_access_token) return answer;
  if (code === 0) throw unexpectedResponseError("Feishu");
  throw new ChannelError(`Feishu refused the app (${msg ?? code}). Connect it again with the right id and secret.`);
}

export function createProxyAgent(address: string): HttpsProxyAgent<string> | undefined {
  const proxy = findProxy(address);
  return proxy && new HttpsProxyAgent(proxy);
}

defaultHttpInstance.defaults.timeout = CHANNEL_TIMEOUT_MS;

defaultHttpInstance.interceptors.request.use((request) => {
  const agent = createProxyAgent(request.url ?? "");
  if (request.url?.endsWith("/tenant_access_token/internal"))
    request.transformResponse = [request.transformResponse ?? [], checkTokenResponse].flat();
  // By itself, axios would send even this machine's addresses to the proxy.
  return Object.assign(request, { proxy: false, httpAgent: agent, httpsAgent: agent });
});
