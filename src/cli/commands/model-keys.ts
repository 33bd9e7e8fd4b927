import { findHostedProvider, isSameOrigin } from "../../adapters/model/providers";
import type { ModelSource } from "../../client/model-set-up/choices";
import { type KeyQuestion, OTHER_PROVIDER } from "../../client/model-set-up/questions";
import { API_KEY_VARIABLE, readVariable } from "../../config/environment";
import { UserError } from "../../lib/errors";
import { askYesOrNo } from "../input";
import { askSecret } from "../prompts";

/** Holds the key of a Router whose address is neither the Worker's nor a known provider's. */
export const ROUTER_KEY_VARIABLE = "SUPERAGENT_ROUTER_API_KEY";

/** Returns the variable from which later commands will read the key of this address. `worker` is given for the Router. */
export function getKeyVariable(baseUrl: string, worker?: ModelSource): string {
  const isWorkersOrigin = !worker?.endpoint || isSameOrigin(worker.endpoint.baseUrl, baseUrl);
  if (isWorkersOrigin && readVariable(process.env, API_KEY_VARIABLE)) return API_KEY_VARIABLE;
  return findHostedProvider(baseUrl)?.keyVariable ?? (isWorkersOrigin ? API_KEY_VARIABLE : ROUTER_KEY_VARIABLE);
}

/** Reads the key from the environment. If it is not there, a person at the terminal may type it for the test. */
export async function findKey(
  { baseUrl, provider, worker, lastKey }: KeyQuestion,
  currentUrl: string,
  mayAsk: boolean,
): Promise<string | undefined> {
  const { host } = new URL(baseUrl);
  const hosted = findHostedProvider(baseUrl);
  const variable = getKeyVariable(baseUrl, worker);
  const key = readVariable(process.env, variable) ?? lastKey;
  // The general variable follows the Worker's address, so it may hold the key of the provider that is being replaced.
  if (key && variable === API_KEY_VARIABLE && !worker && !isSameOrigin(baseUrl, currentUrl)) {
    const warning = `${variable} is set, and would be sent to ${host} from now on.`;
    const isMeant = mayAsk ? await askYesOrNo(`${warning} Is it the key for ${host}?`) : provider === OTHER_PROVIDER;
    if (!isMeant) throw new UserError(`${warning} Unset it${hosted ? `, and export ${hosted.keyVariable}` : ""}.`);
  }
  if (key || (!hosted && provider !== OTHER_PROVIDER)) return key;
  const prompt = `The API key for ${host}${hosted ? "" : ", or nothing if it needs none"}. It is not shown or saved.`;
  const typed = mayAsk ? await askSecret(prompt) : "";
  if (hosted && !typed) throw new UserError(`${hosted.label} needs an API key. Export it as ${variable}.`);
  return typed || undefined;
}
