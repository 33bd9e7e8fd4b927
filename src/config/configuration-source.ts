import type { Model } from "../ports/model";
import { buildConfiguration, type Configuration } from "./configuration";
import { createConfiguredModel } from "./model";
import type { ApiKeys } from "./model-endpoints";
import type { SecretValues } from "./secrets";
import type { Settings } from "./settings";

/** A window's configuration as plain data, which another process can be given. */
export interface ConfigurationSource {
  settings: Settings;
  keys: ApiKeys;
  secrets: SecretValues;
}

export function configureFromSource(
  { settings, keys, secrets }: ConfigurationSource,
  editorModel: Model,
): Configuration {
  const model = createConfiguredModel(settings, { keys, secrets, editorModel });
  return buildConfiguration(settings, model, { ...secrets, ...keys });
}
