import * as z from "zod";
import { isPrivateAddress } from "../../../lib/private-address";
import type { Model } from "../../../ports/model";
import { toBearerHeader, toRootUrl } from "../endpoint";
import { fetchJson } from "./fetch-json";

const ANSWER_TIMEOUT_MS = 3000;
const LOAD_TIMEOUT_MS = 60_000;
/** A server is asked again after this time, since the person may have restarted it with another window. */
const FACTS_LIFETIME_MS = 30_000;

/** What a local server says of a model. The window is the one that it was loaded with, which is often far below its limit. */
interface LocalModelFacts {
  windowTokens?: number;
  seesPictures?: boolean;
}

/** Sends a GET request, or a POST request if there is a body. */
type AskServer = <T>(path: string, schema: z.ZodType<T>, body?: object, timeoutMs?: number) => Promise<T>;

const Tokens = z.int().positive().optional().catch(undefined);
const LlamaCppProps = z.object({
  default_generation_settings: z.object({ n_ctx: Tokens }),
  modalities: z.object({ vision: z.boolean() }).optional(),
});
const LmStudioModels = z.object({
  data: z.array(z.object({ id: z.string(), type: z.string(), loaded_context_length: Tokens })),
});
const OllamaLoadedModels = z.object({ models: z.array(z.object({ name: z.string(), context_length: Tokens })) });
const OllamaModel = z.object({ capabilities: z.array(z.string()).optional(), remote_host: z.string().optional() });

/** Prefers what a local server says of a model to what is known from the model's name. */
export function withLocalModelFacts(model: Model, baseUrl: string, apiKey: string | undefined): Model {
  const cache = new Map<string, { facts: Promise<LocalModelFacts>; expiresAt: number }>();
  const readFacts = (name: string): Promise<LocalModelFacts> => {
    const cached = cache.get(name);
    if (cached && Date.now() < cached.expiresAt) return cached.facts;
    const facts = readLocalModel(baseUrl, apiKey, name);
    cache.set(name, { facts, expiresAt: Date.now() + FACTS_LIFETIME_MS });
    return facts;
  };
  return {
    ...model,
    findWindowTokens: async (name) => (await readFacts(name)).windowTokens ?? model.findWindowTokens?.(name),
    findSeesPictures: async (name) => (await readFacts(name)).seesPictures,
  };
}

/** Asks the server in the ways of llama.cpp, LM Studio and Ollama. Any other server, or a public one, gives no facts. */
async function readLocalModel(baseUrl: string, apiKey: string | undefined, name: string): Promise<LocalModelFacts> {
  if (!isPrivateAddress(baseUrl)) return {};
  const ask: AskServer = (path, schema, body, timeoutMs = ANSWER_TIMEOUT_MS) =>
    fetchJson(toRootUrl(baseUrl) + path, schema, {
      headers: toBearerHeader(apiKey),
      signal: AbortSignal.timeout(timeoutMs),
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
  return Promise.any([askLlamaCpp, askLmStudio, askOllama].map((read) => read(ask, name))).catch(() => ({}));
}

async function askLlamaCpp(ask: AskServer, name: string): Promise<LocalModelFacts> {
  const props = await ask(`/props?model=${encodeURIComponent(name)}`, LlamaCppProps);
  return { windowTokens: props.default_generation_settings.n_ctx, seesPictures: props.modalities?.vision };
}

async function askLmStudio(ask: AskServer, name: string): Promise<LocalModelFacts> {
  const model = (await ask("/api/v0/models", LmStudioModels)).data.find(({ id }) => id === name);
  return model ? { windowTokens: model.loaded_context_length, seesPictures: model.type === "vlm" } : {};
}

async function askOllama(ask: AskServer, name: string): Promise<LocalModelFacts> {
  const findLoaded = async (): Promise<{ context_length?: number } | undefined> =>
    (await ask("/api/ps", OllamaLoadedModels)).models.find((model) => [name, `${name}:latest`].includes(model.name));
  let loaded = await findLoaded();
  const { capabilities, remote_host } = await ask("/api/show", OllamaModel, { model: name });
  // Ollama tells the window only of a loaded model, and silently cuts a longer request. An empty prompt loads the model.
  if (!loaded && !remote_host)
    loaded = await ask("/api/generate", z.object({}), { model: name, stream: false }, LOAD_TIMEOUT_MS).then(
      findLoaded,
      () => undefined,
    );
  return { windowTokens: loaded?.context_length, seesPictures: capabilities?.includes("vision") };
}
