// Finds a project's instructions for agents (AGENTS.md, rules and skills), and words them for the system prompt.
import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { type InstructionKind, matchInstructionFile } from "../../domain/knowledge/instruction-files";
import { formatCount, toOneLine, truncate } from "../../lib/text";
import { readSourceFile } from "../disk/read-files";
import { listIgnoredFiles } from "../git/run-git";

const MAX_FILE_CHARACTERS = 24_000;
const MAX_QUOTED_CHARACTERS = 60_000;
const MAX_LISTED_CHARACTERS = 12_000;
const MAX_CONDITION_CHARACTERS = 300;
/** Only these ignored folders are searched. Any other, such as node_modules, holds other people's files. */
const AGENT_FOLDER = /(^|\/)\.(agents|claude|clinerules|codex|cursor|gemini|github|windsurf)\//;
const FRONT_MATTER = /^---[ \t]*\r?\n([^]*?)^---[ \t]*$/m;

interface LoadedInstructions {
  path: string;
  kind: InstructionKind;
  /** The folder in which the instructions apply. */
  folder: string;
  text: string;
}

/** Lists a checkout's instruction files that git ignores, and the other files in the folder of each ignored skill. */
export async function listIgnoredInstructions(checkout: string): Promise<string[]> {
  const listIgnored = (...args: string[]): Promise<string[]> =>
    listIgnoredFiles(checkout, ["--exclude-standard", ...args]);
  const outermost = await listIgnored("--directory");
  const folders = outermost.filter((path) => path.endsWith("/") && AGENT_FOLDER.test(path));
  const inFolders = folders.length > 0 ? await listIgnored("--", ...folders.map((path) => `:(literal)${path}`)) : [];
  const files = [...new Set([...outermost, ...inFolders])].filter((path) => !/\/$|(^|\/)node_modules\//.test(path));
  const skills = inFolders.filter((path) => matchInstructionFile(path)?.kind === "skill");
  const belongsToSkill = (path: string): boolean =>
    !posix.basename(path).startsWith(".") && skills.some((skill) => path.startsWith(`${posix.dirname(skill)}/`));
  return files.filter((path) => matchInstructionFile(path) ?? belongsToSkill(path));
}

/**
 * Returns sections of the system prompt, and a notice for each file that cannot be used. Rules that always apply in the
 * opened folder are quoted. Other rules, and skills, are only listed, each with when to read it.
 */
export async function describeInstructions(
  worktree: string,
  paths: string[],
  openedFolder = "",
): Promise<{ sections: string[]; notices: string[] }> {
  const notices: string[] = [];
  const quoted: string[] = [];
  const listed: { path: string; line: string }[] = [];
  const seen = new Set<string>();
  let quoteBudget = MAX_QUOTED_CHARACTERS;
  for (const file of await readInstructions(worktree, paths, notices)) {
    const { path, text } = file;
    const scope = file.kind === "skill" ? "" : file.folder;
    const condition = describeCondition(file);
    const appliesNow = condition === undefined && `${openedFolder}/`.startsWith(scope);
    // Projects often keep the same text under several names, one for each agent.
    const identity = appliesNow ? text : `${scope}\0${text}`;
    if (!text || seen.has(identity)) continue;
    seen.add(identity);
    const quote = truncate(text, MAX_FILE_CHARACTERS);
    if (appliesNow && quote.length <= quoteBudget) {
      quoteBudget -= quote.length;
      const rest = quote === text ? "" : `\n[Cut. Read the rest of ${path}.]`;
      quoted.push(`The project's instructions, from ${path}. Read any file that it names with @.\n\n${quote}${rest}`);
    } else {
      const when = [appliesNow ? "now" : scope && `in ${scope}`, condition];
      listed.push({ path, line: `- ${path}: ${when.filter(Boolean).join(", ")}` });
    }
  }
  let listBudget = MAX_LISTED_CHARACTERS;
  const lines = listed.map(({ line }) => line).filter((line) => (listBudget -= line.length) >= 0);
  const dropped = listed.slice(lines.length).map(({ path }) => path);
  if (dropped.length > 0)
    notices.push(
      `The Worker was not told of ${formatCount(dropped.length, "file")} of rules or skills, because their list is too long: ${truncate(dropped.join(", "), 400)}. Name the one that you need in your request.`,
    );
  const heading = "These are the project's instructions too. Read and follow each before work that it applies to:";
  return { sections: lines.length > 0 ? [[heading, ...lines].join("\n"), ...quoted] : quoted, notices };
}

/** Returns the outermost files first, so that a subfolder's rules win. Adds a notice for each unusable file. */
async function readInstructions(worktree: string, paths: string[], notices: string[]): Promise<LoadedInstructions[]> {
  const files: LoadedInstructions[] = [];
  for (const path of new Set(paths)) {
    const match = matchInstructionFile(path);
    if (!match) continue;
    const text = (await readSourceFile(worktree, path))?.trim();
    if (text !== undefined && !text.includes("\0")) files.push({ path, ...match, text });
    else if (!match.folder || existsSync(join(worktree, match.folder)))
      notices.push(`The Worker was not given ${path}. It must be UTF-8 text of up to 1 MB, inside the repository.`);
  }
  const depth = ({ kind, folder }: LoadedInstructions): number => (kind === "skill" ? 1 : folder.split("/").length);
  return files.sort((a, b) => depth(a) - depth(b));
}

/** Says when a file applies, according to its front matter. Returns undefined if it always applies. */
function describeCondition({ kind, path, text }: LoadedInstructions): string | undefined {
  if (kind === "rules") return undefined;
  const frontMatter = (text.startsWith("---") && FRONT_MATTER.exec(text)?.[1]) || "";
  // A YAML parser would fail here, because Cursor writes patterns without quotes.
  const field = (name: string): string => {
    const value = new RegExp(`^${name}:(.*(?:\\r?\\n[ \\t-].*)*)`, "m").exec(frontMatter)?.[1] ?? "";
    const line = toOneLine(value.replace(/^\s*[>|]-?\s|^\s*- /gm, " "), MAX_CONDITION_CHARACTERS);
    return line.replace(/^(["'])(.*)\1$|^\[\]$/, "$2");
  };
  const description = field("description");
  if (kind === "skill") return `a skill. ${description}`.trim();
  const patterns = field("globs") || field("paths") || field("applyTo");
  const matchesAllFiles = /^\*\*(\/\*)?$/.test(patterns);
  if (field("alwaysApply") === "true" || field("trigger") === "always_on" || matchesAllFiles) return undefined;
  if (patterns) return [`for files that match ${patterns}`, description].filter(Boolean).join(". ");
  const isOnRequest = /^(alwaysApply|trigger):/m.test(frontMatter) || /\.(mdc|instructions\.md)$/.test(path);
  return isOnRequest ? description || "if the request names it" : undefined;
}
