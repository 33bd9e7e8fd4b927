import { join } from "node:path";
import { findCheckout } from "../../adapters/git/checkout";
import { buildConfiguration, type Configuration } from "../../config/configuration";
import { HUB_TOKEN_VARIABLE, readVariable, TEMPORAL_KEY_VARIABLE } from "../../config/environment";
import { createEndpointModel, createUnavailableModel } from "../../config/model";
import { allSecretNames } from "../../config/secrets";
import { resolveSettings, type Settings } from "../../config/settings";
import { readSettingsFile, withRepositorySettings } from "../../config/settings-file";
import type { ChangedSetting } from "../../domain/merging/landing";
import { type GlobalOptions, printToStderr } from "./terminal";

/** With a `root`, that checkout's own settings count too, as they do in VS Code, and so do those down to its opened `folder`. */
export async function loadConfiguration(
  { config }: GlobalOptions,
  root?: string,
  folder?: string,
): Promise<Configuration & { settings: Settings }> {
  const values = config === undefined ? {} : await readSettingsFile(config);
  if (config !== undefined && !Object.keys(values).some((key) => key.startsWith("superagent")))
    printToStderr(`${config} has no top-level key that starts with "superagent.", so it sets nothing.`);
  const held: ChangedSetting[] = [];
  const checkout = root && (await findCheckout(join(root, folder ?? "")));
  const settings = resolveSettings(
    checkout ? await withRepositorySettings(values, checkout, held) : values,
    process.env,
  );
  if (held.length > 0)
    printToStderr(
      `A ticket changed ${[...new Set(held.map(({ key }) => key))].join(", ")}, which has no effect until you run \`superagent allow-settings\`.`,
    );
  const model =
    settings["superagent.model.provider"] === "vscode"
      ? createUnavailableModel(
          "VS Code's language models work only inside VS Code. Open this repository there, or use an endpoint.",
        )
      : createEndpointModel(settings, readVariable(process.env, "SUPERAGENT_API_KEY"));
  const secrets = ["SUPERAGENT_API_KEY", HUB_TOKEN_VARIABLE, TEMPORAL_KEY_VARIABLE, ...allSecretNames(settings)].map(
    (name) => [name, readVariable(process.env, name)] as const,
  );
  const { ".": here, ...others } = settings["superagent.channels"];
  const channels = here && root ? { [root]: here, ...others } : settings["superagent.channels"];
  return {
    ...buildConfiguration({ ...settings, "superagent.channels": channels }, model, Object.fromEntries(secrets)),
    settings,
  };
}
