// A project's set-up, verify and site commands come from the settings, or else from the file that `superagent init` saves.
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse } from "jsonc-parser";
import * as z from "zod";
import { type ProjectCommands, toVerifySetting } from "../../domain/verification/request";
import { Site } from "../../domain/verification/site";
import { UserError } from "../../lib/errors";
import { replaceFileAtomically } from "../disk/durable";
import { editSettingsFile } from "../disk/edit-settings";
import { readTextIfExists } from "../disk/read-files";

const SAVED_COMMANDS_FILE = "project.json";
const SavedCommands = z.object({
  setUp: z.string().nullable(),
  verify: z.record(z.string(), z.string()),
  site: Site.optional(),
});

export function hasVerifyCommand({ verify }: ProjectCommands): boolean {
  return Object.keys(verify).length > 0;
}

export async function readProjectCommands(settings: ProjectCommands, store: string): Promise<ProjectCommands> {
  const path = join(store, SAVED_COMMANDS_FILE);
  const text = (await readTextIfExists(path))?.replace(/^\ufeff/, "");
  const saved: ProjectCommands | undefined =
    text === undefined ? { setUp: null, verify: {} } : SavedCommands.safeParse(parse(text)).data;
  if (!saved) throw new UserError(`${path} is damaged. Run \`superagent init\` to write it again.`);
  return {
    setUp: settings.setUp ?? saved.setUp,
    verify: hasVerifyCommand(settings) ? settings.verify : saved.verify,
    site: settings.site ?? saved.site,
  };
}

/** Returns the path of the file. */
export async function saveCommandsToStore(store: string, { setUp, verify, site }: ProjectCommands): Promise<string> {
  const path = join(store, SAVED_COMMANDS_FILE);
  await mkdir(store, { recursive: true, mode: 0o700 });
  await replaceFileAtomically(path, `${JSON.stringify({ setUp, verify, site }, null, 2)}\n`);
  return path;
}

/** Edits the checkout's settings file, keeps its comments and formatting, and returns its path. */
export async function saveCommandsToSettings(checkout: string, commands: ProjectCommands): Promise<string> {
  const path = join(checkout, ".vscode", "settings.json");
  await editSettingsFile(path, toSettings(commands));
  return path;
}

/** Returns the names of the settings that would override `commands` if those were saved in the store. */
export function findOverridingSettings(settings: ProjectCommands, commands: ProjectCommands): string[] {
  const proposed = toSettings(commands);
  return Object.entries(toSettings(settings)).flatMap(([key, value]) =>
    value === null || isDeepStrictEqual(value, proposed[key]) ? [] : key,
  );
}

function toSettings({ setUp, verify, site }: ProjectCommands): Record<string, unknown> {
  return {
    "superagent.worktree.setUp": setUp,
    ...(hasVerifyCommand({ setUp, verify }) && { "superagent.verify": toVerifySetting(verify) }),
    ...(site && { "superagent.site": site }),
  };
}
