import { listModels } from "../../adapters/model/list-models";
import { HOSTED_PROVIDERS } from "../../adapters/model/providers";
import { readVariable } from "../../config/environment";
import { BaseUrl } from "../../lib/base-url";

const DETECTION_TIMEOUT_MS = 3000;
const OLLAMA_PORT = "11434";

export interface ProviderOption {
  id: string;
  label: string;
  baseUrl: string;
  /** A local server has none. */
  keyVariable?: string;
}

export function listProviders(env: NodeJS.ProcessEnv): ProviderOption[] {
  const lmStudioUrl = BaseUrl.catch("http://localhost:1234/v1").parse(readVariable(env, "LM_STUDIO_API_BASE"));
  return [
    ...HOSTED_PROVIDERS.map(({ id, label, baseUrl, keyVariable }) => ({ id, label, baseUrl, keyVariable })),
    { id: "ollama", label: "Ollama", baseUrl: toOllamaUrl(readVariable(env, "OLLAMA_HOST") ?? "") },
    { id: "lmstudio", label: "LM Studio", baseUrl: lmStudioUrl },
  ];
}

/** Marks the providers whose key is in the environment, or whose server runs, and puts them first. It sends no key. */
export async function detectProviders(env: NodeJS.ProcessEnv): Promise<(ProviderOption & { isFound: boolean })[]> {
  const isFound = async ({ baseUrl, keyVariable }: ProviderOption): Promise<boolean> =>
    keyVariable
      ? readVariable(env, keyVariable) !== undefined
      : listModels({ baseUrl, api: "chat" }, AbortSignal.timeout(DETECTION_TIMEOUT_MS)).then(
          () => true,
          () => false,
        );
  const providers = await Promise.all(listProviders(env).map(async (one) => ({ ...one, isFound: await isFound(one) })));
  return providers.toSorted((a, b) => Number(b.isFound) - Number(a.isFound));
}

/** As in Ollama, the scheme, the name and the port are each optional. A server's `0.0.0.0` means this machine. */
function toOllamaUrl(host: string): string {
  const withPort = /:\d+(\/|$)/.test(host) ? host : host.replace(/\/|$/, `:${OLLAMA_PORT}$&`);
  const address = host.includes("://") ? host : `http://${withPort}`;
  const url = address.replace(/\/\/(0\.0\.0\.0|\[::\])?:/, "//localhost:").replace(/\/*$/, "/v1");
  return BaseUrl.catch(`http://localhost:${OLLAMA_PORT}/v1`).parse(url);
}
