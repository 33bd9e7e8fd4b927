import { ALL_PATHS } from "../domain/verification/request";
import { shellQuote } from "../lib/text";
import { listVerifyCommands, type RawSettings, resolveSettings } from "./settings";

/** Returns the folders whose settings count when a folder is opened: `apps/web` gives `apps` and `apps/web`. */
export function foldersDownTo(folder = ""): string[] {
  return folder ? folder.split("/").map((_name, index, names) => names.slice(0, index + 1).join("/")) : [];
}

/**
 * Adds the repository settings of a subfolder, such as one package of a monorepo, to the settings above it.
 * The subfolder's commands run in that folder, and its patterns start there.
 */
export function withFolderSettings(above: RawSettings, own: RawSettings, folder: string): RawSettings {
  const [outer, inner] = [resolveSettings(above, {}), resolveSettings(own, {})];
  const inFolder = (command: string): string => `cd ${shellQuote(`./${folder}`)} && ${asOneCommand(command)}`;
  const escapedFolder = folder.replace(/[\\*?[]/g, "\\$&");
  const verify = listVerifyCommands(inner).map(([glob, command]) => {
    const relativeGlob = glob === ALL_PATHS || glob.includes("/") ? glob : `**/${glob}`;
    return [`${escapedFolder}/${relativeGlob}`, inFolder(command)] as const;
  });
  const include = inner["superagent.worktree.include"].map((pattern) => {
    const [, negation = "", path = ""] = /^(!?)(.*)$/s.exec(pattern) ?? [];
    // As in .gitignore, a pattern matches at any depth unless it has a slash before its end.
    return `${negation}/${escapedFolder}/${/\/./.test(path) ? path.replace(/^\//, "") : `**/${path}`}`;
  });
  const [outerSetUp, innerSetUp] = [outer["superagent.worktree.setUp"], inner["superagent.worktree.setUp"]];
  const setUps = [outerSetUp?.trim() && asOneCommand(outerSetUp), innerSetUp?.trim() && inFolder(innerSetUp)];
  const site = inner["superagent.site"];
  return {
    ...above,
    ...(site && { "superagent.site": { ...site, command: inFolder(site.command) } }),
    "superagent.verify": Object.fromEntries([...listVerifyCommands(outer), ...verify]),
    "superagent.worktree.include": [...outer["superagent.worktree.include"], ...include],
    "superagent.worktree.setUp": innerSetUp === null ? outerSetUp : setUps.filter(Boolean).join(" && "),
  };
}

/** Parentheses keep a command's own `cd`, `;` or `||` from acting on the commands that it is joined with. */
function asOneCommand(command: string): string {
  return /[;\n#]|\|\||\bcd\b/.test(command) ? `(${command}\n)` : command;
}
