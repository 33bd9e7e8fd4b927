import { listModels, suggestModel } from "../../adapters/model/list-models";
import type { ModelChoices, ModelSource } from "../../client/model-set-up/choices";
import { detectProviders, listProviders } from "../../client/model-set-up/providers";
import { LIST_TIMEOUT_MS, OTHER_PROVIDER } from "../../client/model-set-up/questions";
import type { ModelSetUpWording } from "../../client/text/model-set-up";
import type { EndpointSetting } from "../../config/settings";
import { getErrorMessage, UserError } from "../../lib/errors";
import { BaseUrl } from "../../lib/base-url";
import { type CliOutput, toTableOutput } from "../output";
import { findKey } from "./model-keys";

export interface ModelFlags {
  provider?: string;
  api?: EndpointSetting["api"];
  worker?: string;
  router?: string;
  routerProvider?: string;
}

type EndpointSource = ModelSource & { endpoint: EndpointSetting };

/** A model that no flag names is the provider's suggested or only one. The Router otherwise shares the Worker's. */
export async function chooseFromFlags(flags: ModelFlags, currentUrl: string): Promise<ModelChoices> {
  const source = await readSource(flags, currentUrl);
  const [workerName, routerName] = [flags.worker?.trim(), flags.router?.trim()];
  const names = workerName ? [] : await readNames(source);
  const worker = { ...source, model: workerName || requireSuggestion(names, source, "worker") };
  if (flags.routerProvider === undefined) {
    const model = routerName || (suggestModel(names, source.endpoint.baseUrl, "router") ?? worker.model);
    return { worker, router: { ...source, model } };
  }
  const other = await readSource({ provider: flags.routerProvider }, currentUrl, worker);
  const model = routerName || requireSuggestion(await readNames(other), other, "router");
  if (model === worker.model && other.endpoint.baseUrl !== source.endpoint.baseUrl)
    throw new UserError(`One name, ${model}, cannot be at two providers. Give --router another model.`);
  return { worker, router: { ...other, model } };
}

/** Lists the models of the provider that the flags name, or else the providers. */
export async function listFromFlags(
  flags: ModelFlags,
  currentUrl: string,
  words: ModelSetUpWording,
): Promise<CliOutput> {
  if (flags.provider === undefined)
    return toTableOutput(
      await detectProviders(process.env),
      ({ id, baseUrl, keyVariable, isFound }) => ({ provider: id, baseUrl, keyVariable, found: isFound }),
      { PROVIDER: ({ id }) => id, STATE: words.provider },
    );
  const names = await readNames(await readSource(flags, currentUrl));
  return { json: names, text: names.join("\n") || "There are none." };
}

async function readSource(
  { provider: name, api = "auto" }: ModelFlags,
  currentUrl: string,
  worker?: ModelSource,
): Promise<EndpointSource> {
  const providers = listProviders(process.env);
  const known = providers.find(({ id }) => id === name?.toLowerCase());
  const baseUrl = known?.baseUrl ?? BaseUrl.safeParse(name).data;
  if (!baseUrl) {
    const ids = providers.map(({ id }) => id).join(", ");
    throw new UserError(`A provider is one of ${ids}, or an http:// or https:// address with no password in it.`);
  }
  const provider = known?.id ?? OTHER_PROVIDER;
  return { provider, endpoint: { baseUrl, api }, key: await findKey({ baseUrl, provider, worker }, currentUrl, false) };
}

function readNames({ endpoint, key }: EndpointSource): Promise<string[]> {
  return listModels({ ...endpoint, apiKey: key }, AbortSignal.timeout(LIST_TIMEOUT_MS)).catch((cause: unknown) => {
    const advice = "Check the server and the key, or name the models with --worker and --router.";
    const message = `The models at ${endpoint.baseUrl} could not be listed (${getErrorMessage(cause)}). ${advice}`;
    throw new UserError(message, { cause });
  });
}

function requireSuggestion(names: string[], { endpoint }: EndpointSource, role: "worker" | "router"): string {
  const name = suggestModel(names, endpoint.baseUrl, role) ?? (names.length === 1 ? names[0] : undefined);
  if (name) return name;
  throw new UserError(`Name a model with --${role}. ${endpoint.baseUrl} lists ${names.join(", ") || "none"}.`);
}
