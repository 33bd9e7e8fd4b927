import { parse } from "jsonc-parser";
import * as z from "zod";
import type { Recipe } from "../../../domain/verification/project";
import { isProgramInstalled } from "./installed";
import type { ProjectFiles } from "./project-files";

const stringsByName = z.record(z.string(), z.string()).catch({});
const PackageJson = z.object({
  scripts: stringsByName,
  dependencies: stringsByName,
  devDependencies: stringsByName,
  workspaces: z.unknown().optional(),
  packageManager: z.string().catch(""),
});
type PackageJson = z.infer<typeof PackageJson>;

const NPM_INSTALL_WITHOUT_LOCKFILE = "npm install --no-package-lock";
const TEST_SCRIPTS = ["test", "test:unit", "unit", "test:ci"];
const OTHER_CHECK_SCRIPTS = ["typecheck", "type-check", "lint"];

interface NodePackageManager {
  /** The command that starts it. */
  program: string;
  install: string;
  /** Runs a script in each package of a workspace that has it. */
  runInWorkspaces: (script: string) => string;
}

export function parsePackageScripts(packageJson: string | undefined): Partial<Record<string, string>> {
  return parsePackageJson(packageJson).scripts;
}

/** Undefined if there is nothing to install. */
export async function findNodeInstallCommand(files: ProjectFiles): Promise<string | undefined> {
  const manifest = parsePackageJson(await files.read("package.json"));
  const locked = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"].some((name) => files.has(name));
  const { dependencies, devDependencies, workspaces } = manifest;
  const needsPackages = workspaces !== undefined || Object.keys({ ...dependencies, ...devDependencies }).length > 0;
  return locked || needsPackages ? choosePackageManager(files, manifest, isProgramInstalled).install : undefined;
}

export async function findNodeRecipes(files: ProjectFiles): Promise<Recipe[]> {
  const manifest = parsePackageJson(await files.read("package.json"));
  const isWorkspace = await isNodeWorkspace(files);
  const installs = (await findNodeInstallCommand(files)) !== undefined;
  // The installed manager may be too old for the project, and a lockfile may no longer install.
  const managers = [
    choosePackageManager(files, manifest, isProgramInstalled),
    choosePackageManager(files, manifest, () => false),
  ];
  const unlocked = managers.flatMap((one) =>
    one.install === "npm ci" ? { ...one, install: NPM_INSTALL_WITHOUT_LOCKFILE } : [],
  );
  return [...managers, ...unlocked].flatMap((one) =>
    buildRecipes(one, installs ? [one.install] : [], manifest, isWorkspace),
  );
}

export async function isNodeWorkspace(files: ProjectFiles): Promise<boolean> {
  const listed = /^packages:/m.test((await files.read("pnpm-workspace.yaml")) ?? "");
  return listed || parsePackageJson(await files.read("package.json")).workspaces !== undefined;
}

function buildRecipes(
  { program, runInWorkspaces: inWorkspaces }: NodePackageManager,
  install: string[],
  { scripts }: PackageJson,
  isWorkspace: boolean,
): Recipe[] {
  const commands = (names: string[]): string[] =>
    names
      .filter((name) => scripts[name] && !/no test specified|^ng test$|--(write|fix)\b/.test(scripts[name]))
      .map((name) => (name === "test" && program !== "bun" ? `${program} test` : `${program} run ${name}`));
  const tests = [...commands(TEST_SCRIPTS), ...(isWorkspace ? [inWorkspaces("test")] : [])];
  const build = commands(["build"])[0] ?? (isWorkspace ? inWorkspaces("build") : undefined);
  // The test script often runs the linter itself.
  const others = commands(OTHER_CHECK_SCRIPTS.filter((name) => !`${scripts.test} ${scripts.pretest}`.includes(name)));
  return tests.flatMap((test) => [
    { setUp: install, test, others },
    ...(build ? [{ setUp: [...install, build], test, others }] : []),
  ]);
}

function parsePackageJson(text: string | undefined): PackageJson {
  return PackageJson.safeParse(parse(text ?? "")).data ?? PackageJson.parse({});
}

/** A package manager that this machine lacks is started through npx. */
function choosePackageManager(
  files: ProjectFiles,
  { packageManager }: PackageJson,
  has: (program: string) => boolean,
): NodePackageManager {
  const [, declared, version] = /^(\w+)@([\d.]+)/.exec(packageManager) ?? [];
  if (files.has("pnpm-lock.yaml") || files.has("pnpm-workspace.yaml") || declared === "pnpm") {
    const program = has("pnpm") ? "pnpm" : `npx --yes pnpm@${declared === "pnpm" ? version : "10"}`;
    const install = `${program} install ${files.has("pnpm-lock.yaml") ? "--frozen-lockfile" : "--no-lockfile"}`;
    return { program, install, runInWorkspaces: (script) => `${program} -r --if-present run ${script}` };
  }
  if (files.has(".yarnrc.yml") || (declared === "yarn" && !version?.startsWith("1."))) {
    const program = has("yarn") ? "yarn" : `npx --yes @yarnpkg/cli-dist@${declared === "yarn" ? version : "4"}`;
    const inWorkspaces = (script: string): string => `${program} workspaces foreach --all --topological run ${script}`;
    return { program, install: `${program} install --immutable`, runInWorkspaces: inWorkspaces };
  }
  if (files.has("yarn.lock")) {
    const program = has("yarn") ? "yarn" : "npx --yes yarn@1";
    return {
      program,
      install: `${program} install --frozen-lockfile`,
      runInWorkspaces: (script) => `${program} workspaces run ${script}`,
    };
  }
  if (files.has("bun.lock"))
    return {
      program: "bun",
      install: "bun install --frozen-lockfile",
      runInWorkspaces: (script) => `bun run --filter '*' ${script}`,
    };
  const install = files.has("package-lock.json") ? "npm ci" : NPM_INSTALL_WITHOUT_LOCKFILE;
  return { program: "npm", install, runInWorkspaces: (script) => `npm run ${script} --workspaces --if-present` };
}
