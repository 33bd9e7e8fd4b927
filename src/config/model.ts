import { createWireModel } from "../adapters/model/endpoint-model";
import { chooseFormat } from "../adapters/model/formats";
import { withLocalModelFacts } from "../adapters/model/set-up/local-model";
import { type Model, ModelError, type ModelRequest } from "../ports/model";
import { type ApiKeys, findEndpoint, getDefaultEndpoint } from "./model-endpoints";
import { describeMissingSecret, findPlaceholderNames, type SecretValues } from "./secrets";
import type { Settings } from "./settings";

export interface ModelSources {
  keys: ApiKeys;
  /** The values of the secrets that endpoints name. */
  secrets: SecretValues;
  /** Stands for VS Code's language models. */
  editorModel: Model;
}

/** Sends each request to the provider of its model, with that provider's key. */
export function createConfiguredModel(settings: Settings, { keys, secrets, editorModel }: ModelSources): Model {
  const createModel = (name: string): Model => {
    const endpoint = findEndpoint(settings, name);
    if (!endpoint) return editorModel;
    const [secretName] = findPlaceholderNames(endpoint.apiKey ?? "");
    if (secretName && !secrets[secretName]) return createUnavailableModel(describeMissingSecret(secretName));
    const apiKey = secretName ? secrets[secretName] : keys[new URL(endpoint.baseUrl).origin];
    return withLocalModelFacts(createEndpointModel(settings, apiKey, endpoint), endpoint.baseUrl, apiKey);
  };
  // A model is kept, since it remembers what a local server has said of it.
  const models = new Map<string, Model>();
  const forName = (name: string): Model => {
    const model = models.get(name) ?? createModel(name);
    models.set(name, model);
    return model;
  };
  return {
    findSetupProblem: () =>
      forName(settings["superagent.model.router"]).findSetupProblem() ??
      forName(settings["superagent.model.worker"]).findSetupProblem(),
    findWindowTokens: async (name) => forName(name).findWindowTokens?.(name),
    findSeesPictures: async (name) => forName(name).findSeesPictures?.(name),
    complete: (request, signal) => forName(getModelName(settings, request)).complete(request, signal),
  };
}

export function getModelName(settings: Settings, { role, model }: Pick<ModelRequest, "role" | "model">): string {
  return model ?? settings[`superagent.model.${role}`];
}

/** @internal Exported for tests. */
export function createEndpointModel(
  settings: Settings,
  apiKey: string | undefined,
  { baseUrl, api } = getDefaultEndpoint(settings),
): Model {
  const endpoint = {
    baseUrl,
    apiKey,
    models: { router: settings["superagent.model.router"], worker: settings["superagent.model.worker"] },
    prices: settings["superagent.model.prices"],
    idleTimeoutMs: settings["superagent.model.idleTimeoutSeconds"] * 1000,
  };
  // Two models at one address can need different formats.
  const forModel = (name: string): Model => createWireModel(endpoint, chooseFormat(api, baseUrl, name));
  return {
    ...forModel(endpoint.models.worker),
    complete: (request, signal) => forModel(getModelName(settings, request)).complete(request, signal),
  };
}

/** Returns a model that makes all work wait, and shows `problem` as the reason. */
export function createUnavailableModel(problem: string): Model {
  return { findSetupProblem: () => problem, complete: () => Promise.reject(new ModelError("setup", problem)) };
}
