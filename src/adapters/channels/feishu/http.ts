import { defaultHttpInstance } from "@larksuiteoapi/node-sdk";
import { HttpsProxyAgent } from "https-proxy-agent";
import * as z from "zod";
import { ChannelError } from "../../../domain/channel";
import { proxyFor } from "../../../domain/proxy";
import { notTheService, parseAnswer } from "../answers";
import { TIMEOUT_MS } from "../pace";

// Sets up the HTTP client that the SDK makes all of its calls with.

const TokenAnswer = z.object({
  code: z.number(),
  msg: z.string().optional(),
  tenant_access_token: z.string().optional(),
});

/** The SDK fetches the token by itself, and would blame the app for any answer that lacks one. */
function checkToken(answer: unknown, _headers: unknown, status?: number): unknown {
  if (status !== 200) return answer;
  const { code, msg, tenant_access_token } = parseAnswer("Feishu", TokenAnswer, answer);
  if (tenant_access_token) return answer;
  if (code === 0) throw notTheService("Feishu");
  throw new ChannelError(`Feishu refused the app (${msg ?? code}). Connect it again with the right id and secret.`);
}

export function agentFor(address: string): HttpsProxyAgent<string> | undefined {
  const proxy = proxyFor(address);
  return proxy && new HttpsProxyAgent(proxy);
}

defaultHttpInstance.defaults.timeout = TIMEOUT_MS;

defaultHttpInstance.interceptors.request.use((request) => {
  const agent = agentFor(request.url ?? "");
  if (request.url?.endsWith("/tenant_access_token/internal"))
    request.transformResponse = [request.transformResponse ?? [], checkToken].flat();
  // By itself, axios would send even this machine's addresses to the proxy.
  return Object.assign(request, { proxy: false, httpAgent: agent, httpsAgent: agent });
});
