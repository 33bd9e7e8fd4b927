import { posix } from "node:path";
import { isManifest, isTestFile } from "../../../domain/verification/file-kinds";
import type { Project } from "../../../domain/verification/project";
import { findWorkflowRecipes } from "./github-workflows";
import { findGoRecipes, findJavaRecipes, findRustRecipes, isCargoWorkspace } from "./go-rust-java";
import { findNodeRecipes, isNodeWorkspace } from "./node";
import { type ListedProjectFiles, projectFilesUnder } from "./project-files";
import { findPythonRecipes } from "./python";

const MAX_DEPTH = 2;
const MAX_FOLDERS = 12;
const NON_PROJECT_PATH =
  /(^|\/)(\.|(examples?|samples?|docs?|bench\w*|fuzz|fixtures?|templates?|vendor|third_party|node_modules)(\/|$))/;

/** The projects at the top of a repository, and those in its folders that no project above them builds. */
export async function findProjects(files: ListedProjectFiles): Promise<Project[]> {
  const folders = files.paths
    .filter((path) => isManifest(path) && !isTestFile(path) && !NON_PROJECT_PATH.test(path))
    .map((path) => posix.dirname(path))
    .filter((folder) => folder !== "." && folder.split("/").length <= MAX_DEPTH);
  const projects = await findProjectsInFolder(files, "");
  for (const folder of [...new Set(folders)].sort().slice(0, MAX_FOLDERS)) {
    const isCovered = ({ ecosystem }: Project): boolean =>
      projects.some(
        (above) =>
          above.ecosystem === ecosystem &&
          above.includesFolders &&
          (above.folder === "" || folder.startsWith(`${above.folder}/`)),
      );
    projects.push(
      ...(await findProjectsInFolder(projectFilesUnder(files, folder), folder)).filter(
        (project) => !isCovered(project),
      ),
    );
  }

  const make = /^test:/m.test((await files.read("Makefile")) ?? "") ? [{ setUp: [], test: "make test" }] : [];
  const lastResorts = [...(await findWorkflowRecipes(files)), ...make];
  const [first, ...others] = projects;
  if (first?.folder === "") return [{ ...first, recipes: [...first.recipes, ...lastResorts] }, ...others];
  return first || lastResorts.length === 0 ? projects : [{ folder: "", ecosystem: "other", recipes: lastResorts }];
}

async function findProjectsInFolder(files: ListedProjectFiles, folder: string): Promise<Project[]> {
  const ecosystems = {
    Node: await findNodeRecipes(files),
    Python: await findPythonRecipes(files),
    Go: findGoRecipes(files),
    Rust: await findRustRecipes(files),
    Java: findJavaRecipes(files),
  };
  const includesFolders: Record<string, boolean> = {
    Node: await isNodeWorkspace(files),
    Rust: isCargoWorkspace(await files.read("Cargo.toml")),
    Go: false,
  };
  return Object.entries(ecosystems).flatMap(([ecosystem, recipes]) =>
    recipes.length > 0 ? { folder, ecosystem, recipes, includesFolders: includesFolders[ecosystem] ?? true } : [],
  );
}
