import { clip } from "../../domain/text";
import type { ProjectCommands } from "../../domain/verification";
import { listedFiles } from "./ecosystems/files";
import { findProjects } from "./ecosystems/projects";
import { readWhole } from "./files";
import { splitNul } from "./git";
import { findShell } from "./process-tree";
import type { TicketTree } from "./ticket-tree";

const INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md"];
const MAX_INSTRUCTIONS = 24_000;
const MAX_LIST = 800;

/** The end of the system prompt: the machine, the project's top level, and its instructions. */
export async function describeProject(tree: TicketTree, { setUp, verify }: ProjectCommands): Promise<string> {
  const files = splitNul(await tree.git(["ls-files", "-z"]));
  const top = [...new Set(files.map((path) => path.replace(/\/.*/s, "/")))];
  const nested = files.filter((path) => INSTRUCTION_FILES.some((name) => path.endsWith(`/${name}`)));
  const checks = [...new Set(Object.values(verify))].map((command) => `\`${command}\``);
  const facts = [
    `Commands run in ${findShell().description}, with no terminal and no input.`,
    top.length > 0
      ? `The worktree holds: ${clip(top.join(" "), MAX_LIST)}`
      : "There is no project here: the worktree starts empty.",
    setUp
      ? `\`${setUp}\` runs by itself, as the job set-up, before your first command, and again after you edit a manifest.`
      : "Ignored files are missing, so dependencies may need installing.",
    checks.length > 0 ? `The project's checks are ${checks.join(" and ")}.` : await guessCommands(tree, files, setUp),
    nested.length > 0 &&
      `Before you work in one of these folders, read and follow its instructions: ${clip(nested.join(" "), MAX_LIST)}`,
  ];
  const seen = new Set([""]);
  const instructions: string[] = [];
  for (const name of INSTRUCTION_FILES) {
    const text = (await readWhole(tree.path, name))?.trim() ?? "";
    if (seen.has(text)) continue;
    seen.add(text);
    const rest = text.length > MAX_INSTRUCTIONS ? `\n[Cut. Read the rest of ${name}.]` : "";
    instructions.push(
      `The project's instructions, from ${name}. Read any file that it names with @.\n\n${clip(text, MAX_INSTRUCTIONS)}${rest}`,
    );
  }
  return [facts.filter(Boolean).join("\n"), ...instructions].join("\n\n");
}

/** A repository's first ticket starts before its commands have been tried. */
async function guessCommands(tree: TicketTree, paths: string[], setUp: string | null): Promise<string | undefined> {
  const [project] = await findProjects(listedFiles(paths, (path) => readWhole(tree.path, path)));
  const recipe = project?.folder === "" ? project.recipes[0] : undefined;
  return recipe && `Its tests probably run with \`${[...(setUp ? [] : recipe.setUp), recipe.test].join(" && ")}\`.`;
}
