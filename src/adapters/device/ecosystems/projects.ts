import { posix } from "node:path";
import { isManifest, isTestFile } from "../../../domain/paths";
import type { Project } from "../../../domain/project";
import { goRecipes, isCargoWorkspace, javaRecipes, rustRecipes } from "./compiled";
import { filesUnder, type ListedFiles } from "./files";
import { isNodeWorkspace, nodeRecipes } from "./node";
import { pythonRecipes } from "./python";
import { workflowRecipes } from "./workflows";

const MAX_DEPTH = 2;
const MAX_FOLDERS = 12;
const NO_PROJECT =
  /(^|\/)(\.|(examples?|samples?|docs?|bench\w*|fuzz|fixtures?|templates?|vendor|third_party|node_modules)(\/|$))/;

/** The projects at the top of a repository, and those in its folders that no project above them builds. */
export async function findProjects(files: ListedFiles): Promise<Project[]> {
  const folders = files.paths
    .filter((path) => isManifest(path) && !isTestFile(path) && !NO_PROJECT.test(path))
    .map((path) => posix.dirname(path))
    .filter((folder) => folder !== "." && folder.split("/").length <= MAX_DEPTH);
  const projects = await projectsIn(files, "");
  for (const folder of [...new Set(folders)].sort().slice(0, MAX_FOLDERS)) {
    const isCovered = ({ ecosystem }: Project): boolean =>
      projects.some(
        (above) =>
          above.ecosystem === ecosystem &&
          above.includesFolders &&
          (above.folder === "" || folder.startsWith(`${above.folder}/`)),
      );
    projects.push(...(await projectsIn(filesUnder(files, folder), folder)).filter((project) => !isCovered(project)));
  }

  const make = /^test:/m.test((await files.read("Makefile")) ?? "") ? [{ setUp: [], test: "make test" }] : [];
  const lastResorts = [...(await workflowRecipes(files)), ...make];
  const [first, ...others] = projects;
  if (first?.folder === "") return [{ ...first, recipes: [...first.recipes, ...lastResorts] }, ...others];
  return first || lastResorts.length === 0 ? projects : [{ folder: "", ecosystem: "other", recipes: lastResorts }];
}

async function projectsIn(files: ListedFiles, folder: string): Promise<Project[]> {
  const ecosystems = {
    Node: await nodeRecipes(files),
    Python: await pythonRecipes(files),
    Go: goRecipes(files),
    Rust: await rustRecipes(files),
    Java: javaRecipes(files),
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
