import { findHostedProvider, isSameOrigin } from "../adapters/model/providers";
import { API_KEY_VARIABLE, readVariable } from "./environment";
import type { EndpointSetting, Settings } from "./settings";

/** API keys, by the origin that each may be sent to. */
export type ApiKeys = Partial<Record<string, string>>;

export function getDefaultEndpoint(settings: Settings): EndpointSetting {
  return { baseUrl: settings["superagent.model.baseUrl"], api: settings["superagent.model.api"] };
}

/** Returns where the named model is served, or undefined if it is one of VS Code's language models. */
export function findEndpoint(settings: Settings, name: string): EndpointSetting | undefined {
  const endpoints = settings["superagent.model.endpoints"];
  if (Object.hasOwn(endpoints, name)) return endpoints[name];
  return settings["superagent.model.provider"] === "endpoint" ? getDefaultEndpoint(settings) : undefined;
}

function listEndpointOrigins(settings: Settings): string[] {
  const endpoints = [getDefaultEndpoint(settings), ...Object.values(settings["superagent.model.endpoints"])];
  return [...new Set(endpoints.map(({ baseUrl }) => new URL(baseUrl).origin))];
}

/**
 * Finds each endpoint's key in the environment. A provider's own variable may have been exported for another program,
 * so it is used only if the person chose that provider. `namesAddress` tells whether their settings name
 * `superagent.model.baseUrl`, and do not merely leave it at its default.
 */
export function readEnvironmentKeys(settings: Settings, env: NodeJS.ProcessEnv, namesAddress: boolean): ApiKeys {
  const { baseUrl } = getDefaultEndpoint(settings);
  const chosen = Object.values(settings["superagent.model.endpoints"]).map((endpoint) => endpoint.baseUrl);
  if (namesAddress || readVariable(env, "SUPERAGENT_BASE_URL")) chosen.push(baseUrl);
  const readKey = (origin: string): string | undefined => {
    const provider = chosen.some((address) => isSameOrigin(address, origin)) ? findHostedProvider(origin) : undefined;
    const generalKey = isSameOrigin(origin, baseUrl) ? readVariable(env, API_KEY_VARIABLE) : undefined;
    return generalKey ?? (provider && readVariable(env, provider.keyVariable));
  };
  return Object.fromEntries(listEndpointOrigins(settings).map((origin) => [origin, readKey(origin)]));
}
