import { ALL_PATHS } from "../domain/verification/request";
import { shellQuote } from "../lib/text";
import { resolveSettings, type Settings } from "./settings";

type SettingValues = Record<string, unknown>;

/** `apps/web` gives `apps` and `apps/web`: the folders below the top whose settings count when it is opened. */
export function foldersDownTo(folder = ""): string[] {
  return folder ? folder.split("/").map((_name, index, names) => names.slice(0, index + 1).join("/")) : [];
}

/**
 * Adds the repository settings of a folder below the top, such as one package of a monorepo, to the settings above it.
 * The folder's commands run in that folder, and its patterns start there.
 */
export function withFolderSettings(above: SettingValues, own: SettingValues, folder: string): SettingValues {
  const [outer, inner] = [resolveSettings(above, {}), resolveSettings(own, {})];
  const inFolder = (command: string): string => `cd ${shellQuote(`./${folder}`)} && ${asOneCommand(command)}`;
  const start = folder.replace(/[\\*?[]/g, "\\$&");
  const verify = listVerifyCommands(inner).map(([glob, command]) => {
    const below = glob === ALL_PATHS || glob.includes("/") ? glob : `**/${glob}`;
    return [`${start}/${below}`, inFolder(command)] as const;
  });
  const include = inner["superagent.worktree.include"].map((pattern) => {
    const [, negation = "", rest = ""] = /^(!?)(.*)$/s.exec(pattern) ?? [];
    return `${negation}/${start}/${/\/./.test(rest) ? rest.replace(/^\//, "") : `**/${rest}`}`;
  });
  const [first, second] = [outer["superagent.worktree.setUp"], inner["superagent.worktree.setUp"]];
  const setUps = [first?.trim() && asOneCommand(first), second?.trim() && inFolder(second)];
  return {
    ...above,
    "superagent.verify": Object.fromEntries([...listVerifyCommands(outer), ...verify]),
    "superagent.worktree.include": [...outer["superagent.worktree.include"], ...include],
    "superagent.worktree.setUp": second === null ? first : setUps.filter(Boolean).join(" && "),
  };
}

function listVerifyCommands({ "superagent.verify": verify }: Settings): [glob: string, command: string][] {
  const all = typeof verify === "string" ? { [ALL_PATHS]: verify } : verify;
  return Object.entries(all).filter(([, command]) => command.trim());
}

/** Brackets keep a command's own `cd`, `;` or `||` from acting on what it is joined with. */
function asOneCommand(command: string): string {
  return /[;\n#]|\|\||\bcd\b/.test(command) ? `(${command}\n)` : command;
}
