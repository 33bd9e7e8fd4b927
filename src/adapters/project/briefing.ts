import { join, posix } from "node:path";
import type { ProjectCommands } from "../../domain/verification/request";
import { truncate } from "../../lib/text";
import { readSourceFile } from "../executor/file-tools";
import type { Checkout } from "../git/checkout";
import { splitNul } from "../git/run-git";
import { listSkippedFiles } from "../git/sparse-checkout";
import type { TicketWorktree } from "../git/ticket-worktree";
import { findShell } from "../process/process-tree";
import { findProjects } from "./ecosystems/find-projects";
import { projectFilesFromList } from "./ecosystems/project-files";
import { describeInstructions } from "./instructions";

const MAX_LISTING_CHARACTERS = 800;

/** The end of the system prompt: the machine, the project's top level, and its instructions. */
export async function buildProjectBriefing(
  tree: TicketWorktree,
  { setUp, verify }: ProjectCommands,
  opened: string | undefined,
): Promise<{ briefing: string; notices: string[] }> {
  const files = splitNul(await tree.runGit(["ls-files", "-z"]));
  const top = [...new Set(files.map((path) => path.replace(/\/.*/s, "/")))];
  const checks = [...new Set(Object.values(verify))].map((command) => `\`${command}\``);
  const facts = [
    `Commands run in ${findShell().description}, with no terminal and no input.`,
    top.length > 0
      ? `The worktree holds: ${truncate(top.join(" "), MAX_LISTING_CHARACTERS)}`
      : "There is no project here: the worktree starts empty.",
    setUp
      ? `\`${setUp}\` runs by itself, as the job set-up, before your first command, and again after you edit a manifest.`
      : "Ignored files are missing, so dependencies may need installing.",
    checks.length > 0
      ? `The project's checks are ${checks.join(" and ")}.`
      : await guessTestCommand(tree, files, setUp),
    opened &&
      `The requester has the folder ${opened} open, so their paths, and words such as "this project", probably mean that folder. Your paths and commands still start at the top.`,
    (await listSkippedFiles(tree.paths)).length > 0 &&
      "The worktree is a sparse checkout. `git show HEAD:path` prints a file that it leaves out, and writing that file changes it.",
  ];
  const { parts, notices } = await describeInstructions(
    tree.path,
    [...files, ...(await tree.listPrivateFiles())],
    opened,
  );
  return { briefing: [facts.filter(Boolean).join("\n"), ...parts].join("\n\n"), notices };
}

/** The settings are those of the folder in which the host was started, which may not be the requester's. */
export async function warnOfUnusedSettings(
  { root, folder: hosted }: Checkout,
  opened: string | undefined,
): Promise<string[]> {
  const notices: string[] = [];
  for (
    let folder = opened ?? ".";
    folder !== "." && !`${hosted}/`.startsWith(`${folder}/`);
    folder = posix.dirname(folder)
  ) {
    const path = `${folder}/.vscode/settings.json`;
    if (!/"superagent\.(verify|worktree\.)/.test((await readSourceFile(root, path)) ?? "")) continue;
    notices.push(
      `The settings in ${path} are not used, because Superagent is running for ${join(root, hosted ?? "")}. Close it there and start it in ${folder}, or move them to the top.`,
    );
  }
  return notices;
}

/** A repository's first ticket starts before its commands have been tried. */
async function guessTestCommand(
  tree: TicketWorktree,
  paths: string[],
  setUp: string | null,
): Promise<string | undefined> {
  const [project] = await findProjects(projectFilesFromList(paths, (path) => readSourceFile(tree.path, path)));
  const recipe = project?.folder === "" ? project.recipes[0] : undefined;
  return recipe && `Its tests probably run with \`${[...(setUp ? [] : recipe.setUp), recipe.test].join(" && ")}\`.`;
}
