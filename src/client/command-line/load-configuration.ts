import { existsSync } from "node:fs";
import type { Checkout } from "../../adapters/git/checkout";
import { buildConfiguration, type Configuration } from "../../config/configuration";
import { API_KEY_VARIABLE, HUB_TOKEN_VARIABLE, readVariable, TEMPORAL_KEY_VARIABLE } from "../../config/environment";
import { createConfiguredModel, createUnavailableModel } from "../../config/model";
import { readEnvironmentKeys } from "../../config/model-endpoints";
import { allSecretNames } from "../../config/secrets";
import { resolveSettings, type Settings } from "../../config/settings";
import { getUserSettingsPath, readSettingsFile, withRepositorySettings } from "../../config/settings-file";
import type { ChangedSetting } from "../../domain/merging/landing";
import { type GlobalOptions, printToStderr } from "./terminal";

const VSCODE_ONLY =
  "VS Code's language models work only inside VS Code. Open this repository there, or use an endpoint.";

/** Reads the settings file and the environment. With a checkout, also reads its settings, down to its folder. */
export async function loadConfiguration(
  { config }: GlobalOptions,
  checkout?: Checkout,
): Promise<Configuration & { settings: Settings }> {
  const path = config ?? getUserSettingsPath(process.env);
  let values = config === undefined && !existsSync(path) ? {} : await readSettingsFile(path);
  if (config !== undefined && !Object.keys(values).some((key) => key.startsWith("superagent")))
    printToStderr(`${config} has no top-level key that starts with "superagent.", so it sets nothing.`);
  const held: ChangedSetting[] = [];
  if (checkout) values = await withRepositorySettings(values, checkout, held);
  const settings = resolveSettings(values, process.env);
  const heldKeys = [...new Set(held.map(({ key }) => key))].join(", ");
  if (heldKeys)
    printToStderr(`A ticket changed ${heldKeys}, which has no effect until you run \`superagent allow-settings\`.`);

  const secretNames = [API_KEY_VARIABLE, HUB_TOKEN_VARIABLE, TEMPORAL_KEY_VARIABLE, ...allSecretNames(settings)];
  const secrets = Object.fromEntries(secretNames.map((name) => [name, readVariable(process.env, name)]));
  const keys = readEnvironmentKeys(settings, process.env, "superagent.model.baseUrl" in values);
  const model = createConfiguredModel(settings, { keys, secrets, editorModel: createUnavailableModel(VSCODE_ONLY) });
  // In `superagent.channels`, the key "." stands for this repository.
  const { ".": here, ...others } = settings["superagent.channels"];
  const channels = here && checkout ? { [checkout.root]: here, ...others } : settings["superagent.channels"];
  const configuration = buildConfiguration({ ...settings, "superagent.channels": channels }, model, {
    ...secrets,
    ...keys,
  });
  return { ...configuration, settings };
}
