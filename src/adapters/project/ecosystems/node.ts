import { parse } from "jsonc-parser";
import * as z from "zod";
import type { Recipe } from "../../../domain/verification/project";
import { isProgramInstalled } from "../../process/environment";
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

const NPM_INSTALL_UNLOCKED = "npm install --no-package-lock";
const TEST_SCRIPTS = ["test", "test:unit", "unit", "test:ci"];
const OTHER_CHECK_SCRIPTS = ["typecheck", "type-check", "lint"];
/** Matches npm's placeholder script, Angular's tests, which wait for changes, and scripts that rewrite files. */
const UNUSABLE_SCRIPT = /no test specified|^ng test$|--(write|fix)\b/;

interface NodePackageManager {
  program: string;
  install: string;
  /** The command that brings the lockfile in line with the manifests, and runs no package's scripts. */
  relock?: string;
  /** The command that runs SCRIPT in each package of a workspace that has such a script. */
  runInWorkspaces: string;
}

export function parsePackageJson(text = ""): PackageJson {
  return PackageJson.safeParse(parse(text)).data ?? PackageJson.parse({});
}

/** Returns undefined if there is nothing to install. */
export async function findNodeInstallCommand(files: ProjectFiles): Promise<string | undefined> {
  const manifest = parsePackageJson(await files.read("package.json"));
  const hasLockfile = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"].some((name) => files.has(name));
  const { dependencies, devDependencies, workspaces } = manifest;
  const needsPackages = workspaces !== undefined || Object.keys({ ...dependencies, ...devDependencies }).length > 0;
  return hasLockfile || needsPackages ? chooseManager(files, manifest).install : undefined;
}

export async function findNodeRelockCommand(files: ProjectFiles): Promise<string | undefined> {
  return chooseManager(files, parsePackageJson(await files.read("package.json"))).relock;
}

export async function isNodeWorkspace(files: ProjectFiles): Promise<boolean> {
  const isPnpmWorkspace = /^packages:/m.test((await files.read("pnpm-workspace.yaml")) ?? "");
  return isPnpmWorkspace || parsePackageJson(await files.read("package.json")).workspaces !== undefined;
}

export async function findNodeRecipes(files: ProjectFiles): Promise<Recipe[]> {
  const manifest = parsePackageJson(await files.read("package.json"));
  const { scripts } = manifest;
  const isWorkspace = await isNodeWorkspace(files);
  const needsInstall = (await findNodeInstallCommand(files)) !== undefined;
  // The test script often runs the linter itself.
  const otherScripts = OTHER_CHECK_SCRIPTS.filter((name) => !`${scripts.test} ${scripts.pretest}`.includes(name));
  // The installed manager may be too old for the project, and a lockfile may no longer install.
  const managers = [chooseManager(files, manifest), chooseManager(files, manifest, { alwaysNpx: true })];
  const lockedNpm = managers.filter(({ install }) => install === "npm ci");
  managers.push(...lockedNpm.map((npm) => ({ ...npm, install: NPM_INSTALL_UNLOCKED })));
  return managers.flatMap(({ program, install, runInWorkspaces }) => {
    const toCommands = (names: string[]): string[] =>
      names
        .filter((name) => scripts[name] && !UNUSABLE_SCRIPT.test(scripts[name]))
        .map((name) => (name === "test" && program !== "bun" ? `${program} test` : `${program} run ${name}`));
    const inWorkspaces = (script: string): string[] => (isWorkspace ? [runInWorkspaces.replace("SCRIPT", script)] : []);
    const setUp = needsInstall ? [install] : [];
    const [build] = [...toCommands(["build"]), ...inWorkspaces("build")];
    const setUps = build ? [setUp, [...setUp, build]] : [setUp];
    const tests = [...toCommands(TEST_SCRIPTS), ...inWorkspaces("test")];
    return tests.flatMap((test) => setUps.map((setUp) => ({ setUp, test, others: toCommands(otherScripts) })));
  });
}

/** A package manager that this machine lacks is started through npx. */
export function chooseManager(
  files: ProjectFiles,
  manifest: PackageJson,
  { alwaysNpx = false } = {},
): NodePackageManager {
  const [, declared, version] = /^(\w+)@([\d.]+)/.exec(manifest.packageManager) ?? [];
  const installedOrNpx = (program: string, npmPackage: string): string =>
    !alwaysNpx && isProgramInstalled(program) ? program : `npx --yes ${npmPackage}`;
  if (files.has("pnpm-lock.yaml") || files.has("pnpm-workspace.yaml") || declared === "pnpm") {
    const pnpm = installedOrNpx("pnpm", `pnpm@${declared === "pnpm" ? version : "10"}`);
    const lockFlag = files.has("pnpm-lock.yaml") ? "--frozen-lockfile" : "--no-lockfile";
    const relock = `${pnpm} install --lockfile-only --no-frozen-lockfile --ignore-scripts`;
    return { ...toManager(pnpm, `install ${lockFlag}`, "-r --if-present run SCRIPT"), relock };
  }
  if (files.has(".yarnrc.yml") || (declared === "yarn" && !version?.startsWith("1."))) {
    const yarn = installedOrNpx("yarn", `@yarnpkg/cli-dist@${declared === "yarn" ? version : "4"}`);
    const relock = `${yarn} install --mode=update-lockfile`;
    return { ...toManager(yarn, "install --immutable", "workspaces foreach --all --topological run SCRIPT"), relock };
  }
  if (files.has("yarn.lock")) {
    const yarn = installedOrNpx("yarn", "yarn@1");
    const relock = `${yarn} install --ignore-scripts`;
    return { ...toManager(yarn, "install --frozen-lockfile", "workspaces run SCRIPT"), relock };
  }
  if (files.has("bun.lock")) return toManager("bun", "install --frozen-lockfile", "run --filter '*' SCRIPT");
  const install = files.has("package-lock.json") ? "npm ci" : NPM_INSTALL_UNLOCKED;
  const relock = "npm install --package-lock-only --ignore-scripts --no-audit";
  return { program: "npm", install, relock, runInWorkspaces: "npm run SCRIPT --workspaces --if-present" };
}

function toManager(program: string, installArgs: string, workspacesArgs: string): NodePackageManager {
  return { program, install: `${program} ${installArgs}`, runInWorkspaces: `${program} ${workspacesArgs}` };
}
