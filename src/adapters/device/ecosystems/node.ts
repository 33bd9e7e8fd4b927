import { parse } from "jsonc-parser";
import * as z from "zod";
import type { Recipe } from "../../../domain/project";
import type { ProjectFiles } from "./files";
import { isInstalled } from "./installed";

const words = z.record(z.string(), z.string()).catch({});
const Manifest = z.object({
  scripts: words,
  dependencies: words,
  devDependencies: words,
  workspaces: z.unknown().optional(),
  packageManager: z.string().catch(""),
});
type Manifest = z.infer<typeof Manifest>;

const NPM_UNLOCKED = "npm install --no-package-lock";
const TEST_SCRIPTS = ["test", "test:unit", "unit", "test:ci"];
const OTHER_SCRIPTS = ["typecheck", "type-check", "lint"];

interface Manager {
  /** The command that starts it. */
  program: string;
  install: string;
  /** Runs a script in each package of a workspace that has it. */
  inWorkspaces: (script: string) => string;
}

export function scriptsIn(packageJson: string | undefined): Partial<Record<string, string>> {
  return parseManifest(packageJson).scripts;
}

/** Undefined if there is nothing to install. */
export async function nodeInstall(files: ProjectFiles): Promise<string | undefined> {
  const manifest = parseManifest(await files.read("package.json"));
  const locked = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"].some((name) => files.has(name));
  const { dependencies, devDependencies, workspaces } = manifest;
  const needsPackages = workspaces !== undefined || Object.keys({ ...dependencies, ...devDependencies }).length > 0;
  return locked || needsPackages ? managerOf(files, manifest, isInstalled).install : undefined;
}

export async function nodeRecipes(files: ProjectFiles): Promise<Recipe[]> {
  const manifest = parseManifest(await files.read("package.json"));
  const isWorkspace = await isNodeWorkspace(files);
  const installs = (await nodeInstall(files)) !== undefined;
  // The installed manager may be too old for the project, and a lockfile may no longer install.
  const managers = [managerOf(files, manifest, isInstalled), managerOf(files, manifest, () => false)];
  const unlocked = managers.flatMap((one) => (one.install === "npm ci" ? { ...one, install: NPM_UNLOCKED } : []));
  return [...managers, ...unlocked].flatMap((one) =>
    recipesWith(one, installs ? [one.install] : [], manifest, isWorkspace),
  );
}

export async function isNodeWorkspace(files: ProjectFiles): Promise<boolean> {
  const listed = /^packages:/m.test((await files.read("pnpm-workspace.yaml")) ?? "");
  return listed || parseManifest(await files.read("package.json")).workspaces !== undefined;
}

function recipesWith(
  { program, inWorkspaces }: Manager,
  install: string[],
  { scripts }: Manifest,
  isWorkspace: boolean,
): Recipe[] {
  const commands = (names: string[]): string[] =>
    names
      .filter((name) => scripts[name] && !/no test specified|^ng test$|--(write|fix)\b/.test(scripts[name]))
      .map((name) => (name === "test" && program !== "bun" ? `${program} test` : `${program} run ${name}`));
  const tests = [...commands(TEST_SCRIPTS), ...(isWorkspace ? [inWorkspaces("test")] : [])];
  const build = commands(["build"])[0] ?? (isWorkspace ? inWorkspaces("build") : undefined);
  // The test script often runs the linter itself.
  const others = commands(OTHER_SCRIPTS.filter((name) => !`${scripts.test} ${scripts.pretest}`.includes(name)));
  return tests.flatMap((test) => [
    { setUp: install, test, others },
    ...(build ? [{ setUp: [...install, build], test, others }] : []),
  ]);
}

function parseManifest(text: string | undefined): Manifest {
  return Manifest.safeParse(parse(text ?? "")).data ?? Manifest.parse({});
}

/** A package manager that this machine lacks is started through npx. */
function managerOf(files: ProjectFiles, { packageManager }: Manifest, has: (program: string) => boolean): Manager {
  const [, declared, version] = /^(\w+)@([\d.]+)/.exec(packageManager) ?? [];
  if (files.has("pnpm-lock.yaml") || files.has("pnpm-workspace.yaml") || declared === "pnpm") {
    const program = has("pnpm") ? "pnpm" : `npx --yes pnpm@${declared === "pnpm" ? version : "10"}`;
    const install = `${program} install ${files.has("pnpm-lock.yaml") ? "--frozen-lockfile" : "--no-lockfile"}`;
    return { program, install, inWorkspaces: (script) => `${program} -r --if-present run ${script}` };
  }
  if (files.has(".yarnrc.yml") || (declared === "yarn" && !version?.startsWith("1."))) {
    const program = has("yarn") ? "yarn" : `npx --yes @yarnpkg/cli-dist@${declared === "yarn" ? version : "4"}`;
    const inWorkspaces = (script: string): string => `${program} workspaces foreach --all --topological run ${script}`;
    return { program, install: `${program} install --immutable`, inWorkspaces };
  }
  if (files.has("yarn.lock")) {
    const program = has("yarn") ? "yarn" : "npx --yes yarn@1";
    return {
      program,
      install: `${program} install --frozen-lockfile`,
      inWorkspaces: (script) => `${program} workspaces run ${script}`,
    };
  }
  if (files.has("bun.lock"))
    return {
      program: "bun",
      install: "bun install --frozen-lockfile",
      inWorkspaces: (script) => `bun run --filter '*' ${script}`,
    };
  const install = files.has("package-lock.json") ? "npm ci" : NPM_UNLOCKED;
  return { program: "npm", install, inWorkspaces: (script) => `npm run ${script} --workspaces --if-present` };
}
