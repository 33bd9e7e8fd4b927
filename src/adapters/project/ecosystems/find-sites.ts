import type { SiteRecipe } from "../../../domain/verification/project";
import { listProjectFolders } from "./find-projects";
import { chooseManager, findNodeInstallCommand, isNodeWorkspace, parsePackageJson } from "./node";
import { type ListedProjectFiles, projectFilesUnder } from "./project-files";
import { findPythonRecipes } from "./python";

const SITE_SCRIPTS = ["dev", "start", "serve", "develop"];
/** Each row is a development server's command, and its usual port. */
const NODE_SERVERS: [command: RegExp, port: number][] = [
  [/vite( dev| serve)?|remix vite:dev|react-router dev/, 5173],
  [/next( dev)?|nux[ti] dev|(react-scripts|craco|docusaurus) start|rsbuild( dev)?/, 3000],
  [/astro dev/, 4321],
  [/ng serve/, 4200],
  [/vue-cli-service serve|webpack serve|webpack-dev-server|eleventy --serve/, 8080],
  [/gatsby develop/, 8000],
  [/parcel( serve)?( \S+\.html)?/, 1234],
];
const SERVER_CONFIG = /^((vite|next|nuxt|astro|vue|webpack|rsbuild)\.config\.\w+|angular\.json)$/;
const PORT_IN_SCRIPT = /(?:--port[= ]|\s-p |\bPORT=)(\d{2,5})\b/;
const PORT_IN_CONFIG = /\bport["']?\s*:\s*(\d{2,5})\b/;

/** Guesses how a repository's sites start, the likeliest first. Nothing is run. */
export async function findSiteRecipes(files: ListedProjectFiles): Promise<SiteRecipe[]> {
  const workspace = (await isNodeWorkspace(files)) ? files : undefined;
  const recipes: (SiteRecipe | undefined)[] = [];
  for (const folder of ["", ...listProjectFolders(files)]) {
    const own = folder ? projectFilesUnder(files, folder) : files;
    recipes.push(await findNodeSite(own, folder, workspace), await findDjangoSite(own, folder));
  }
  return recipes.filter((recipe) => recipe !== undefined);
}

/** A package of a workspace is installed from the top of the repository. */
async function findNodeSite(
  files: ListedProjectFiles,
  folder: string,
  workspace: ListedProjectFiles | undefined,
): Promise<SiteRecipe | undefined> {
  const { scripts } = parsePackageJson(await files.read("package.json"));
  const [found] = SITE_SCRIPTS.flatMap((name) => {
    const script = scripts[name] ?? "";
    const server = NODE_SERVERS.find(([command]) => runsCommand(script, command));
    return server ? { name, script, usualPort: server[1] } : [];
  });
  if (!found) return undefined;
  const top = workspace ?? files;
  const { program } = chooseManager(top, parsePackageJson(await top.read("package.json")));
  const install = await findNodeInstallCommand(top);
  const configs = await Promise.all(files.paths.filter((path) => SERVER_CONFIG.test(path)).map(files.read));
  const config = configs.join("\n");
  const port = (PORT_IN_SCRIPT.exec(found.script) ?? PORT_IN_CONFIG.exec(config))?.[1] ?? found.usualPort;
  // Next.js, unlike the others, does not print the path under which it serves.
  const basePath = /\bbasePath\s*:\s*["'](\/[\w/-]+)["']/.exec(config)?.[1] ?? "";
  return {
    folder,
    command: `${program} run ${found.name}`,
    url: `http://localhost:${port}${basePath}`,
    setUp: { folder: workspace ? "" : folder, steps: install ? [install] : [] },
  };
}

/** `vite --open` runs the command `vite`, but `vite build` and `vitest` do not. */
function runsCommand(script: string, command: RegExp): boolean {
  return new RegExp(`(^|[\\s"'])(${command.source})(\\s*$|\\s+-|\\s*["'&|;])`).test(script);
}

async function findDjangoSite(files: ListedProjectFiles, folder: string): Promise<SiteRecipe | undefined> {
  const [recipe] = (await files.read("manage.py"))?.includes("django") ? await findPythonRecipes(files) : [];
  if (!recipe) return undefined;
  const python = recipe.test.replace(/ -m pytest$/, "").replace(/pytest$/, "python");
  const command = `${python} manage.py runserver`;
  return { folder, command, url: "http://localhost:8000", setUp: { folder, steps: recipe.setUp } };
}
