import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { parse, type ParseError, printParseErrorCode } from "jsonc-parser";
import * as z from "zod";
import type { Checkout } from "../adapters/git/checkout";
import { replaceHeldSettings } from "../adapters/git/held-settings";
import type { ChangedSetting } from "../domain/merging/landing";
import { getErrorMessage, UserError } from "../lib/errors";
import { foldersDownTo, withFolderSettings } from "./folder-settings";
import { isRepositorySetting } from "./settings";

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
    return replaceHeldSettings(checkout, posix.join(folder, ".vscode/settings.json"), own, held);
  };
  let all = { ...values, ...(await read("")) };
  for (const folder of foldersDownTo(opened)) all = withFolderSettings(all, await read(folder), folder);
  return all;
}

export async function readSettingsFile(path: string): Promise<Record<string, unknown>> {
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
