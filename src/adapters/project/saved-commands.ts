import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { applyEdits, modify, parse } from "jsonc-parser";
import * as z from "zod";
import { type ProjectCommands, toVerifySetting } from "../../domain/verification/request";
import { ignoreMissingFile, UserError } from "../../lib/errors";

const SavedCommands = z.object({ setUp: z.string().nullable(), verify: z.record(z.string(), z.string()) });

function savedCommandsPath(store: string): string {
  return join(store, "project.json");
}

export function hasVerifyCommand({ verify }: ProjectCommands): boolean {
  return Object.keys(verify).length > 0;
}

/** Each command from the settings, or else as `init` has saved it. */
export async function readProjectCommands(settings: ProjectCommands, store: string): Promise<ProjectCommands> {
  const path = savedCommandsPath(store);
  const bytes = await readFile(path).catch(ignoreMissingFile);
  const saved = bytes
    ? SavedCommands.safeParse(parse(new TextDecoder().decode(bytes))).data
    : { setUp: null, verify: {} };
  if (!saved) throw new UserError(`${path} is damaged. Run \`superagent init\` to write it again.`);
  return {
    setUp: settings.setUp ?? saved.setUp,
    verify: hasVerifyCommand(settings) ? settings.verify : saved.verify,
  };
}

/** Returns the file that has them. */
export async function saveCommandsToStore(store: string, { setUp, verify }: ProjectCommands): Promise<string> {
  const path = savedCommandsPath(store);
  await mkdir(store, { recursive: true, mode: 0o700 });
  await writeFile(`${path}.new`, `${JSON.stringify({ setUp, verify }, null, 2)}\n`, { flush: true });
  await rename(`${path}.new`, path);
  return path;
}

/** Writes them into the checkout's own settings, and keeps all else in that file as it is. */
export async function saveCommandsToSettings(checkout: string, commands: ProjectCommands): Promise<string> {
  const path = join(checkout, ".vscode", "settings.json");
  let text = (await readFile(path, "utf8").catch(ignoreMissingFile)) ?? "{}\n";
  const mark = /^\ufeff?/.exec(text)?.[0] ?? "";
  text = text.slice(mark.length);
  const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: /^ +/m.exec(text)?.[0].length ?? 2 };
  for (const [key, value] of Object.entries(toSettings(commands)))
    text = applyEdits(text, modify(text, [key], value, { formattingOptions }));
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, mark + text);
  return path;
}

/** The names of the settings that would win over these commands, were they saved. */
export function findOverridingSettings(settings: ProjectCommands, commands: ProjectCommands): string[] {
  const [theirs, ours] = [toSettings(settings), toSettings(commands)];
  return Object.entries(theirs).flatMap(([key, value]) =>
    value === null || isDeepStrictEqual(value, {}) || isDeepStrictEqual(value, ours[key]) ? [] : key,
  );
}

function toSettings({ setUp, verify }: ProjectCommands): Record<string, unknown> {
  return { "superagent.worktree.setUp": setUp, "superagent.verify": toVerifySetting(verify) };
}
