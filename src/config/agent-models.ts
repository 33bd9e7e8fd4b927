import type { ModelAccess } from "../adapters/agents/proxy/model-proxy";
import { findEndpointProblem } from "../adapters/model/endpoint";
import { chooseFormat } from "../adapters/model/formats";
import { findHostedProvider, HOSTED_PROVIDERS, isSameOrigin } from "../adapters/model/providers";
import { BaseUrl } from "../lib/base-url";
import { UserError } from "../lib/errors";
import { readVariable } from "./environment";
import { findEndpoint } from "./model-endpoints";
import { fillSecrets, type SecretValues } from "./secrets";
import type { EndpointSetting, Settings } from "./settings";

/** The provider that defined each format, and the variable with which its own tools are sent to another address. */
const MAKERS: Record<ModelAccess["api"], { id: string; urlVariable: string }> = {
  anthropic: { id: "anthropic", urlVariable: "ANTHROPIC_BASE_URL" },
  responses: { id: "openai", urlVariable: "OPENAI_BASE_URL" },
  chat: { id: "openai", urlVariable: "OPENAI_BASE_URL" },
  gemini: { id: "gemini", urlVariable: "GOOGLE_GEMINI_BASE_URL" },
};

export interface AgentSources {
  settings: Settings;
  /** Has the secrets by name, and the endpoints' keys by origin. */
  secrets: SecretValues;
  env: NodeJS.ProcessEnv;
}

type Server = Pick<ModelAccess, "baseUrl" | "apiKey">;

/**
 * An agent uses the named model, or else the Worker's, at the address that the settings give for it. If that server
 * does not speak the agent's format, the calls go to the format's maker. Throws a `UserError` if there is no key.
 */
export function findModelAccess(
  agent: { name: string; api?: ModelAccess["api"]; model: string | undefined },
  sources: AgentSources,
): ModelAccess {
  const { settings } = sources;
  const model = agent.model ?? settings["superagent.model.worker"];
  const endpoint = findEndpoint(settings, model);
  const servedApi = endpoint && chooseFormat(endpoint.api, endpoint.baseUrl, model).name;
  const api = agent.api ?? servedApi;
  if (!api)
    throw new UserError(
      `${agent.name} cannot use VS Code's language models. Set superagent.agents.${agent.name}.model to a model of superagent.model.endpoints.`,
    );
  const server =
    endpoint && api === servedApi
      ? { baseUrl: endpoint.baseUrl, apiKey: findEndpointKey(endpoint, sources), model }
      : { ...findMakersServer(api, sources), model: agent.model };
  const provider = findHostedProvider(server.baseUrl);
  if (provider && !server.apiKey)
    throw new UserError(
      `${agent.name} needs an API key for ${provider.label}, and cannot use a login. Set ${provider.keyVariable}, or set up a model of that provider.`,
    );
  const problem = findEndpointProblem(server);
  if (problem) throw new UserError(problem);
  const idleTimeoutMs = settings["superagent.model.idleTimeoutSeconds"] * 1000;
  return { ...server, api, idleTimeoutMs, prices: settings["superagent.model.prices"] };
}

function findEndpointKey({ baseUrl, apiKey }: EndpointSetting, { secrets }: AgentSources): string | undefined {
  return apiKey ? fillSecrets(apiKey, secrets) : secrets[new URL(baseUrl).origin];
}

function findMakersServer(api: ModelAccess["api"], sources: AgentSources): Server {
  const { settings, secrets, env } = sources;
  const { id, urlVariable } = MAKERS[api];
  const { baseUrl = "", keyVariable = "" } = HOSTED_PROVIDERS.find((provider) => provider.id === id) ?? {};
  const endpoints = Object.values(settings["superagent.model.endpoints"]);
  const endpoint = endpoints.find((one) => isSameOrigin(one.baseUrl, baseUrl));
  const ownKey = endpoint ? findEndpointKey(endpoint, sources) : secrets[new URL(baseUrl).origin];
  if (ownKey) return { baseUrl, apiKey: ownKey };
  // A key that was exported together with another address belongs to that address.
  const address = BaseUrl.safeParse(readVariable(env, urlVariable) ?? baseUrl).data;
  if (!address) throw new UserError(`${urlVariable} is not an address that starts with http:// or https://.`);
  return { baseUrl: address, apiKey: readVariable(env, keyVariable) };
}
