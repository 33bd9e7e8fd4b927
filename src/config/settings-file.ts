import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { parse, type ParseError, printParseErrorCode } from "jsonc-parser";
import * as z from "zod";
import type { Checkout } from "../adapters/git/checkout";
import { replaceHeldSettings, REPOSITORY_SETTING_KEYS } from "../adapters/git/held-settings";
import { xdgConfigHome } from "../adapters/sandbox/ecosystems/user-config";
import type { ChangedSetting } from "../domain/merging/landing";
import { getErrorMessage, UserError } from "../lib/errors";
import { readVariable } from "./environment";
import { foldersDownTo, withFolderSettings } from "./folder-settings";
import { superagentHome } from "./repository-paths";
import type { RawSettings } from "./settings";

/** The command line reads this file unless `--config` names another. SUPERAGENT_HOME moves it along with the stores. */
export function getUserSettingsPath(env: NodeJS.ProcessEnv): string {
  const folder = readVariable(env, "SUPERAGENT_HOME") ? superagentHome(env) : join(xdgConfigHome(), "superagent");
  return join(folder, "settings.json");
}

/**
 * Adds the checkout's own .vscode/settings.json files to `values`. A value that a ticket wrote, and that
 * nobody has allowed yet, is added to `held` instead.
 */
export async function withRepositorySettings(
  values: RawSettings,
  checkout: Checkout,
  held: ChangedSetting[],
): Promise<RawSettings> {
  const readFolder = async (folder: string): Promise<RawSettings> => {
    const path = join(checkout.root, folder, ".vscode", "settings.json");
    const entries = existsSync(path) ? Object.entries(await readSettingsFile(path)) : [];
    const own = Object.fromEntries(entries.filter(([key]) => isRepositorySetting(key)));
    return replaceHeldSettings(checkout, posix.join(folder, ".vscode/settings.json"), own, held);
  };
  let merged = { ...values, ...(await readFolder("")) };
  for (const folder of foldersDownTo(checkout.folder))
    merged = withFolderSettings(merged, await readFolder(folder), folder);
  return merged;
}

/** A misspelt worktree key counts too, so that `resolveSettings` reports it. */
function isRepositorySetting(key: string): boolean {
  return REPOSITORY_SETTING_KEYS.includes(key) || key.startsWith("superagent.worktree.");
}

export async function readSettingsFile(path: string): Promise<RawSettings> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new UserError(`The settings file cannot be read (${getErrorMessage(error)}). Check the path after --config.`);
  });
  const text = new TextDecoder().decode(bytes);
  const errors: ParseError[] = [];
  const values: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split("\n").length;
    throw new UserError(
      `${path}, line ${line}: ${printParseErrorCode(error.error)}. The file must be JSON in UTF-8; comments are allowed.`,
    );
  }
  const object = z.record(z.string(), z.unknown()).safeParse(values ?? {});
  if (!object.success) throw new UserError(`${path} must hold one JSON object, like VS Code's settings.json.`);
  return object.data;
}
