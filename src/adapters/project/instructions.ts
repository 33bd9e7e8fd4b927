import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { type InstructionKind, matchInstructionFile } from "../../domain/knowledge/instruction-files";
import { formatCount, toOneLine, truncate } from "../../lib/text";
import { resolveInside } from "../disk/resolve-inside";
import { readSourceFile } from "../executor/file-tools";
import { runGit, splitNul } from "../git/run-git";

/** In characters: of one file in the prompt, of all of them, and of the list of those that the Worker reads itself. */
const [MAX_FILE, MAX_INCLUDED, MAX_LISTED] = [24_000, 60_000, 12_000];
const MAX_CONDITION_CHARACTERS = 300;
/** Ignored folders that are looked into. Any other, such as node_modules, holds other people's files. */
const AGENT_FOLDER = /(^|\/)\.(agents|claude|clinerules|codex|cursor|gemini|github|windsurf)\//;
const FRONT_MATTER = /^---[ \t]*\r?\n([^]*?)^---[ \t]*$/m;

interface LoadedInstructions {
  path: string;
  kind: InstructionKind;
  folder: string;
  text: string;
}

/** The instructions in a checkout that git ignores, each skill with the other files in its folder. */
export async function listIgnoredInstructions(checkout: string): Promise<string[]> {
  const ignored = async (...more: string[]): Promise<string[]> =>
    splitNul(await runGit(checkout, ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", ...more]));
  const top = await ignored("--directory");
  const folders = top.filter((path) => path.endsWith("/") && AGENT_FOLDER.test(path));
  const inside = folders.length > 0 ? await ignored("--", ...folders.map((path) => `:(literal)${path}`)) : [];
  const files = [...new Set([...top, ...inside])].filter((path) => !/\/$|(^|\/)node_modules\//.test(path));
  const skills = inside.flatMap((path) => (matchInstructionFile(path)?.kind === "skill" ? posix.dirname(path) : []));
  const isOfSkill = (path: string): boolean =>
    !posix.basename(path).startsWith(".") && skills.some((folder) => path.startsWith(`${folder}/`));
  return files.filter((path) => matchInstructionFile(path) ?? isOfSkill(path));
}

/** Those of the paths that are files of the checkout, and not links out of it, with a notice for each that is. */
export async function dropLinksOutOfCheckout(
  checkout: string,
  paths: string[],
): Promise<{ paths: string[]; notices: string[] }> {
  const places = await Promise.all(paths.map((path) => resolveInside(checkout, path).catch(() => undefined)));
  return {
    paths: paths.filter((_path, index) => places[index]),
    notices: paths
      .filter((path, index) => !places[index] && matchInstructionFile(path))
      .map(
        (path) =>
          `The Worker was not given ${path}, because it is a link out of the repository. To have it copied, add it to superagent.worktree.include.`,
      ),
  };
}

/**
 * The project's instructions for the system prompt, with a notice for each file that cannot be used. Rules that hold in
 * the `opened` folder are included. The others, and skills, are listed with when to read them.
 */
export async function describeInstructions(
  worktree: string,
  paths: string[],
  opened = "",
): Promise<{ parts: string[]; notices: string[] }> {
  const { files, notices } = await readInstructions(worktree, paths);
  const [included, listed, seen] = [[] as string[], [] as { path: string; line: string }[], new Set([""])];
  let room = MAX_INCLUDED;
  for (const file of files) {
    const { path, folder, text } = file;
    const condition = describeCondition(file);
    const appliesHere = condition === undefined && `${opened}/`.startsWith(folder);
    const key = text && (appliesHere ? text : `${file.kind === "skill" ? "" : folder}\0${text}`);
    if (seen.has(key)) continue;
    seen.add(key);
    const shown = truncate(text, MAX_FILE);
    if (appliesHere && shown.length <= room) {
      room -= shown.length;
      const rest = shown === text ? "" : `\n[Cut. Read the rest of ${path}.]`;
      included.push(`The project's instructions, from ${path}. Read any file that it names with @.\n\n${shown}${rest}`);
    } else {
      const when = [appliesHere ? "now" : folder && file.kind !== "skill" && `in ${folder}`, condition];
      listed.push({ path, line: `- ${path}: ${when.filter(Boolean).join(", ")}` });
    }
  }
  room = MAX_LISTED;
  const fitting = listed.filter(({ line }) => (room -= line.length) >= 0);
  const dropped = listed.slice(fitting.length).map(({ path }) => path);
  if (dropped.length > 0) {
    notices.push(
      `The Worker was not told of ${formatCount(dropped.length, "file")} of rules or skills, because their list is too long: ${truncate(dropped.join(", "), 400)}. Name the one that you need in your request.`,
    );
  }
  const heading = "These are the project's instructions too. Read and follow each before work that it applies to:";
  const list = fitting.length > 0 ? [[heading, ...fitting.map(({ line }) => line)].join("\n")] : [];
  return { parts: [...list, ...included], notices };
}

/** The outermost come first, so that a folder's own have the last word. */
async function readInstructions(
  worktree: string,
  paths: string[],
): Promise<{ files: LoadedInstructions[]; notices: string[] }> {
  const [files, notices] = [[] as LoadedInstructions[], [] as string[]];
  for (const path of new Set(paths)) {
    const about = matchInstructionFile(path);
    if (!about) continue;
    const text = (await readSourceFile(worktree, path))?.trim();
    if (text !== undefined && !text.includes("\0")) files.push({ path, ...about, text });
    else if (!about.folder || existsSync(join(worktree, about.folder)))
      notices.push(`The Worker was not given ${path}. It must be UTF-8 text of up to 1 MB, inside the repository.`);
  }
  const depth = ({ kind, folder }: LoadedInstructions): number => (kind === "skill" ? 1 : folder.split("/").length);
  return { files: files.sort((a, b) => depth(a) - depth(b)), notices };
}

/** When a file applies, by its front matter. Undefined if it always does. */
function describeCondition({ kind, path, text }: LoadedInstructions): string | undefined {
  if (kind === "rules") return undefined;
  const head = (text.startsWith("---") && FRONT_MATTER.exec(text)?.[1]) || "";
  // Cursor writes patterns without quotes, which is not YAML.
  const field = (name: string): string => {
    const value = new RegExp(`^${name}:(.*(?:\\r?\\n[ \\t-].*)*)`, "m").exec(head)?.[1] ?? "";
    return toOneLine(value.replace(/^\s*[>|]-?\s|^\s*- /gm, " "), MAX_CONDITION_CHARACTERS).replace(
      /^(["'])(.*)\1$|^\[\]$/,
      "$2",
    );
  };
  const description = field("description");
  if (kind === "skill") return `a skill. ${description}`.trim();
  const patterns = field("globs") || field("paths") || field("applyTo");
  if (field("alwaysApply") === "true" || field("trigger") === "always_on" || /^\*\*(\/\*)?$/.test(patterns))
    return undefined;
  if (patterns) return [`for files that match ${patterns}`, description].filter(Boolean).join(". ");
  const isOnRequest = /^(alwaysApply|trigger):/m.test(head) || /\.(mdc|instructions\.md)$/.test(path);
  return isOnRequest ? description || "if the request names it" : undefined;
}
