import { join, posix } from "node:path";
import type { ProjectCommands } from "../../domain/verification/request";
import { truncate } from "../../lib/text";
import { readSourceFile } from "../disk/read-files";
import type { Checkout } from "../git/checkout";
import { listSkippedFiles } from "../git/sparse-checkout";
import type { TicketWorktree } from "../git/ticket-worktree";
import { findShell } from "../process/process-tree";
import { findProjects } from "./ecosystems/find-projects";
import { projectFilesFromList } from "./ecosystems/project-files";
import { describeInstructions } from "./instructions";

const MAX_LISTING_CHARACTERS = 800;

/** Builds the end of the Worker's system prompt: the shell, the top folder, the checks and the instructions. */
export async function buildProjectBriefing(
  worktree: TicketWorktree,
  { setUp, verify, site }: ProjectCommands,
  openedFolder: string | undefined,
): Promise<{ briefing: string; notices: string[] }> {
  const files = await worktree.listFiles();
  const topLevel = [...new Set(files.map((path) => path.replace(/\/.*/s, "/")))].join(" ");
  const checks = [...new Set(Object.values(verify))].map((command) => `\`${command}\``).join(" and ");
  const facts = [
    `Commands run in ${findShell().description}, with no terminal and no input.`,
    topLevel
      ? `The worktree holds: ${truncate(topLevel, MAX_LISTING_CHARACTERS)}`
      : "There is no project here: the worktree starts empty.",
    setUp
      ? `\`${setUp}\` runs by itself, as the job set-up, before your first command, and again after you edit a manifest.`
      : "Ignored files are missing, so dependencies may need installing.",
    checks ? `The project's checks are ${checks}.` : await guessTestCommand(worktree.path, files, setUp),
    site && `\`${site.command}\` serves the project's site at ${site.url}, and keeps running.`,
    openedFolder &&
      `The requester has the folder ${openedFolder} open, so their paths, and words such as "this project", probably mean that folder. Your paths and commands still start at the top.`,
    (await listSkippedFiles(worktree.paths)).length > 0 &&
      "The worktree is a sparse checkout. `git show HEAD:path` prints a file that it leaves out, and writing that file changes it.",
  ];
  const allFiles = [...files, ...(await worktree.listPrivateFiles())];
  const { sections, notices } = await describeInstructions(worktree.path, allFiles, openedFolder);
  return { briefing: [facts.filter(Boolean).join("\n"), ...sections].join("\n\n"), notices };
}

/** Superagent uses the settings of the folder in which it was started, and the requester may have opened another. */
export async function warnOfUnusedSettings(checkout: Checkout, openedFolder = "."): Promise<string[]> {
  const notices: string[] = [];
  const isInUse = (folder: string): boolean => folder === "." || `${checkout.folder}/`.startsWith(`${folder}/`);
  for (let folder = openedFolder; !isInUse(folder); folder = posix.dirname(folder)) {
    const path = `${folder}/.vscode/settings.json`;
    if (!/"superagent\.(site|verify|worktree\.)/.test((await readSourceFile(checkout.root, path)) ?? "")) continue;
    notices.push(
      `The settings in ${path} are not used, because Superagent is running for ${join(checkout.root, checkout.folder ?? "")}. Close it there and start it in ${folder}, or move the settings to the repository's top folder.`,
    );
  }
  return notices;
}

/** A repository's first ticket starts before its commands have been tried, so the Worker gets a guess. */
async function guessTestCommand(root: string, paths: string[], setUp: string | null): Promise<string | undefined> {
  const [project] = await findProjects(projectFilesFromList(paths, (path) => readSourceFile(root, path)));
  const recipe = project?.folder === "" ? project.recipes[0] : undefined;
  return recipe && `Its tests probably run with \`${[...(setUp ? [] : recipe.setUp), recipe.test].join(" && ")}\`.`;
}
