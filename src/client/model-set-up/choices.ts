import { readVariable } from "../../config/environment";
import { createConfiguredModel } from "../../config/model";
import { type EndpointSetting, type RawSettings, Settings } from "../../config/settings";
import type { Model } from "../../ports/model";
import { testModelConnection } from "./test-call";

/** A Worker's instructions, its tools and one file that it reads need about this many tokens. */
export const MIN_USEFUL_WINDOW_TOKENS = 16_000;

const OVERRIDING_VARIABLES = [
  "SUPERAGENT_BASE_URL",
  "SUPERAGENT_MODEL_API",
  "SUPERAGENT_ROUTER_MODEL",
  "SUPERAGENT_WORKER_MODEL",
];

export interface ModelSource {
  /** The id of the provider that was picked. */
  provider: string;
  /** VS Code's language models have none. */
  endpoint?: EndpointSetting;
  key?: string;
}

export type ModelChoice = ModelSource & { model: string };
export type ModelChoices = Record<"worker" | "router", ModelChoice>;

export interface ModelTestResult {
  problem?: string;
  /** The window of the Worker's model, if it is known. */
  windowTokens?: number;
}

/** Returns the settings to save, in which undefined means the default. Other models keep their `endpoints`. */
export function toModelSettings({ worker, router }: ModelChoices, endpoints: object = {}): RawSettings {
  // A model that has no endpoint of its own can be one of VS Code's, but not the other way round.
  const [main, other] = router.endpoint ? [worker, router] : [router, worker];
  const toSetting = ({ api, ...rest }: EndpointSetting): object => (api === "auto" ? rest : { ...rest, api });
  const entries = Object.entries(endpoints).filter(([name]) => name !== worker.model && name !== router.model);
  if (other.endpoint && other.endpoint.baseUrl !== main.endpoint?.baseUrl)
    entries.push([other.model, toSetting(other.endpoint)]);
  return {
    "superagent.model.provider": main.endpoint ? undefined : "vscode",
    "superagent.model.baseUrl": main.endpoint?.baseUrl,
    "superagent.model.api": main.endpoint?.api === "auto" ? undefined : main.endpoint?.api,
    "superagent.model.worker": worker.model,
    "superagent.model.router": router.model,
    "superagent.model.endpoints": entries.length > 0 ? Object.fromEntries(entries) : undefined,
  };
}

/** Tests the choices with the keys that came with them, before anything is saved. */
export async function testModelChoices(
  choices: ModelChoices,
  current: RawSettings,
  createEditorModel: (settings: Settings) => Model,
  signal: AbortSignal,
): Promise<ModelTestResult> {
  const timeout = "superagent.model.idleTimeoutSeconds";
  const settings = Settings.parse({
    ...toModelSettings(choices),
    [timeout]: Settings.shape[timeout].safeParse(current[timeout]).data,
  });
  const keys = Object.fromEntries(
    Object.values(choices).flatMap(({ endpoint, key }) => (endpoint ? [[new URL(endpoint.baseUrl).origin, key]] : [])),
  );
  const model = createConfiguredModel(settings, { keys, secrets: {}, editorModel: createEditorModel(settings) });
  const problem = await testModelConnection(model, signal);
  return problem ? { problem } : { windowTokens: await model.findWindowTokens?.(choices.worker.model) };
}

export function listOverridingVariables(env: NodeJS.ProcessEnv): string[] {
  return OVERRIDING_VARIABLES.filter((name) => readVariable(env, name));
}
