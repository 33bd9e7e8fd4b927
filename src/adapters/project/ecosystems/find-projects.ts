import { posix } from "node:path";
import { isManifest, isTestFile } from "../../../domain/verification/file-kinds";
import type { Project } from "../../../domain/verification/project";
import { findWorkflowRecipes } from "./github-workflows";
import { findGoRecipes, findJavaRecipes, findRustRecipes, isCargoWorkspace } from "./go-rust-java";
import { findNodeInstallCommand, findNodeRecipes, isNodeWorkspace } from "./node";
import { hasMakeTestTarget, type ListedProjectFiles, type ProjectFiles, projectFilesUnder } from "./project-files";
import { findPythonRecipes } from "./python";

const MAX_DEPTH = 2;
const MAX_FOLDERS = 12;
const NON_PROJECT_PATH =
  /(^|\/)(\.|(examples?|samples?|docs?|bench\w*|fuzz|fixtures?|templates?|vendor|third_party|node_modules)(\/|$))/;
/** Each command leaves the lockfile as it is. */
const INSTALL_COMMAND_BY_LOCKFILE = {
  "uv.lock": "uv sync --frozen",
  "poetry.lock": "poetry install",
  "Gemfile.lock": "bundle install",
  "composer.lock": "composer install",
};

/** Guesses the set-up command of a project for which nobody has chosen one. */
export async function findDefaultSetUp(files: ProjectFiles): Promise<string | undefined> {
  const byLockfile = Object.entries(INSTALL_COMMAND_BY_LOCKFILE).find(([lockfile]) => files.has(lockfile));
  return (await findNodeInstallCommand(files)) ?? byLockfile?.[1];
}

/** Finds the projects at the top of a repository, and those in its folders that no project above them builds. */
export async function findProjects(files: ListedProjectFiles): Promise<Project[]> {
  const projects = await findProjectsInFolder(files, "");
  for (const folder of listProjectFolders(files)) {
    const above = projects.filter((project) => project.folder === "" || folder.startsWith(`${project.folder}/`));
    const coveredEcosystems = above.filter(({ includesFolders }) => includesFolders).map(({ ecosystem }) => ecosystem);
    const found = await findProjectsInFolder(projectFilesUnder(files, folder), folder);
    projects.push(...found.filter(({ ecosystem }) => !coveredEcosystems.includes(ecosystem)));
  }

  const fallbacks = await findWorkflowRecipes(files);
  if (await hasMakeTestTarget(files)) fallbacks.push({ setUp: [], test: "make test" });
  const [first, ...others] = projects;
  if (first?.folder === "") return [{ ...first, recipes: [...first.recipes, ...fallbacks] }, ...others];
  return first || fallbacks.length === 0 ? projects : [{ folder: "", ecosystem: "other", recipes: fallbacks }];
}

/** Lists the folders below the top that have a manifest, apart from examples and the like. */
export function listProjectFolders(files: ListedProjectFiles): string[] {
  const folders = files.paths
    .filter((path) => isManifest(path) && !isTestFile(path) && !NON_PROJECT_PATH.test(path))
    .map((path) => posix.dirname(path))
    .filter((folder) => folder !== "." && folder.split("/").length <= MAX_DEPTH);
  return [...new Set(folders)].sort().slice(0, MAX_FOLDERS);
}

/** To support another ecosystem, add a row here. */
async function findProjectsInFolder(files: ListedProjectFiles, folder: string): Promise<Project[]> {
  return [
    { folder, ecosystem: "Node", recipes: await findNodeRecipes(files), includesFolders: await isNodeWorkspace(files) },
    { folder, ecosystem: "Python", recipes: await findPythonRecipes(files), includesFolders: true },
    { folder, ecosystem: "Go", recipes: findGoRecipes(files), includesFolders: false },
    {
      folder,
      ecosystem: "Rust",
      recipes: await findRustRecipes(files),
      includesFolders: await isCargoWorkspace(files),
    },
    { folder, ecosystem: "Java", recipes: findJavaRecipes(files), includesFolders: true },
  ].filter(({ recipes }) => recipes.length > 0);
}
