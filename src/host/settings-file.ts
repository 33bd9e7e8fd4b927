import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { parse, type ParseError, printParseErrorCode } from "jsonc-parser";
import * as z from "zod";
import { type Checkout, findCheckout } from "../adapters/device/checkout";
import { withoutHeld } from "../adapters/device/held-settings";
import type { ChangedSetting } from "../domain/landing";
import { messageOf, Refusal } from "../domain/refusal";
import { type Configuration, configure, endpointModel, unavailableModel } from "./configuration";
import { foldersDownTo, withFolderSettings } from "./folder-settings";
import { HUB_TOKEN, secretNames } from "./secrets";
import { isRepositorySetting, resolveSettings, type Settings, variable } from "./settings";
import { type CommonOptions, remark } from "./terminal";

export const TEMPORAL_KEY = "SUPERAGENT_TEMPORAL_API_KEY";

/** With a `root`, that checkout's own settings count too, as they do in VS Code, and so do those down to its opened `folder`. */
export async function loadConfiguration(
  { config }: CommonOptions,
  root?: string,
  folder?: string,
): Promise<Configuration & { settings: Settings }> {
  const values = config === undefined ? {} : await readSettingsFile(config);
  if (config !== undefined && !Object.keys(values).some((key) => key.startsWith("superagent")))
    remark(`${config} has no top-level key that starts with "superagent.", so it sets nothing.`);
  const held: ChangedSetting[] = [];
  const checkout = root && (await findCheckout(join(root, folder ?? "")));
  const settings = resolveSettings(
    checkout ? await withRepositorySettings(values, checkout, held) : values,
    process.env,
  );
  if (held.length > 0)
    remark(
      `A ticket changed ${[...new Set(held.map(({ key }) => key))].join(", ")}, which has no effect until you run \`superagent allow-settings\`.`,
    );
  const model =
    settings["superagent.model.provider"] === "vscode"
      ? unavailableModel(
          "VS Code's language models work only inside VS Code. Open this repository there, or use an endpoint.",
        )
      : endpointModel(settings, variable(process.env, "SUPERAGENT_API_KEY"));
  const secrets = ["SUPERAGENT_API_KEY", HUB_TOKEN, TEMPORAL_KEY, ...secretNames(settings)].map(
    (name) => [name, variable(process.env, name)] as const,
  );
  const { ".": here, ...others } = settings["superagent.channels"];
  const channels = here && root ? { [root]: here, ...others } : settings["superagent.channels"];
  return {
    ...configure({ ...settings, "superagent.channels": channels }, model, Object.fromEntries(secrets)),
    settings,
  };
}

/** The values that are left out, because a ticket wrote them and nobody has allowed them, are added to `held`. */
export async function withRepositorySettings(
  values: Record<string, unknown>,
  checkout: Checkout,
  held: ChangedSetting[],
): Promise<Record<string, unknown>> {
  const { root, folder: opened } = checkout;
  const read = async (folder: string): Promise<Record<string, unknown>> => {
    const path = join(root, folder, ".vscode", "settings.json");
    const entries = existsSync(path) ? Object.entries(await readSettingsFile(path)) : [];
    const own = Object.fromEntries(entries.filter(([key]) => isRepositorySetting(key)));
    return withoutHeld(checkout, posix.join(folder, ".vscode/settings.json"), own, held);
  };
  let all = { ...values, ...(await read("")) };
  for (const folder of foldersDownTo(opened)) all = withFolderSettings(all, await read(folder), folder);
  return all;
}

async function readSettingsFile(path: string): Promise<Record<string, unknown>> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new Refusal(`The settings file cannot be read (${messageOf(error)}). Check the path after --config.`);
  });
  const text = new TextDecoder().decode(bytes);
  const errors: ParseError[] = [];
  const values: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split("\n").length;
    throw new Refusal(
      `${path}, line ${line}: ${printParseErrorCode(error.error)}. The file must be JSON in UTF-8; comments are allowed.`,
    );
  }
  const object = z.record(z.string(), z.unknown()).safeParse(values ?? {});
  if (!object.success) throw new Refusal(`${path} must hold one JSON object, like VS Code's settings.json.`);
  return object.data;
}
