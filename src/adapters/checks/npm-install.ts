// Splits `npm ci` into the unpacking of packages, which depends on a few files only, and the scripts that follow it.
import { statSync } from "node:fs";
import which from "which";
import * as z from "zod";
import type { GitObjects } from "../git/objects";
import { commandEnvironment } from "../process/environment";
import { parsePackageJson } from "../project/ecosystems/node";

export const UNPACK_COMMAND = "npm ci --ignore-scripts --no-audit --no-fund";
/** What is left of a set-up command that only unpacks packages. */
export const EMPTY_COMMAND = "true";

const NPM_CI = /^npm ci((?: --(?:no-audit|no-fund|prefer-offline|ignore-scripts))*)(?= *(?:&&|$))/;
const INPUT_FILE =
  /[\t/](package\.json|package-lock\.json|\.npmrc|\.nvmrc|\.node-version|\.tool-versions|\.?mise\.toml)$/;
const UNSUPPORTED_FILE = /[\t/](node_modules(\/|$)|npm-shrinkwrap\.json$)/;
/** Other settings of npm may change which scripts run, or make the packages depend on further files. */
const PLAIN_NPMRC_LINE =
  /^\s*($|[#;]|\/\/|(@\S+:)?registry\b|(legacy-peer-deps|engine-strict|save-\w+|fund|audit)\b|ignore-scripts=true\s*$)/;
/** `npm rebuild` runs the scripts of the packages, and the project's up to `postinstall`. `npm ci` also runs these. */
const LATER_SCRIPTS = ["prepublish", "prepare"];
const PROJECT_INSTALL_SCRIPTS = ["preinstall", "install", "postinstall"];

const Lockfile = z.object({
  packages: z.record(
    z.string(),
    z.object({
      resolved: z.string().optional(),
      link: z.boolean().optional(),
      hasInstallScript: z.boolean().optional(),
    }),
  ),
});

export interface NpmInstall {
  /** Holds all that the unpacked packages depend on. */
  inputs: string;
  /** The `node_modules` folders of the project and its workspaces. */
  folders: string[];
  hasNpmrc: boolean;
  /** What is left of the set-up command once those folders are in place. */
  remainingCommand: string;
}

export function startsWithNpmCi(setUp: string): boolean {
  return NPM_CI.test(setUp);
}

/** Returns undefined unless the set-up starts with an `npm ci` that can be split without changing its outcome. */
export async function planNpmInstall(
  objects: GitObjects,
  tree: string,
  setUp: string,
): Promise<NpmInstall | undefined> {
  const [install, flags = ""] = NPM_CI.exec(setUp) ?? [];
  if (!install) return undefined;
  const entries = await objects.listTreeEntries(tree);
  const inputs = entries.filter((entry) => INPUT_FILE.test(entry));
  const hasLinkedInput = inputs.some((entry) => entry.startsWith("120000"));
  if (hasLinkedInput || entries.some((entry) => UNSUPPORTED_FILE.test(entry))) return undefined;
  const findBlob = (path: string): string | undefined =>
    entries.find((entry) => entry.endsWith(`\t${path}`))?.split(/\s/)[2];
  const has = (path: string): boolean => findBlob(path) !== undefined;
  const read = async (path: string): Promise<string> => {
    const blob = findBlob(path);
    return blob ? objects.runGitCached([blob], ["cat-file", "blob", blob]) : "";
  };

  const packages = Object.entries(parseLockfile(await read("package-lock.json")));
  // A package from git is built as it is unpacked, and one from a file may have changed.
  const isFromRegistry = packages.every(([, { resolved = "https:", link }]) => link ?? /^https?:/.test(resolved));
  const folders = [...new Set(packages.flatMap(([path]) => /^(.*?\/)??node_modules(?=\/)/.exec(path)?.[0] ?? []))];
  const npmrc = await read(".npmrc");
  const hasPlainConfig = npmrc.split("\n").every((line) => PLAIN_NPMRC_LINE.test(line));
  const isInside = packages.every(([path]) => !/^\/|(^|\/)\.\.(\/|$)/.test(path));
  if (folders.length === 0 || !isFromRegistry || !hasPlainConfig || !isInside) return undefined;

  const { scripts } = parsePackageJson(await read("package.json"));
  const needsRebuild =
    packages.some(([, { link, hasInstallScript }]) => link ?? hasInstallScript) ||
    PROJECT_INSTALL_SCRIPTS.some((name) => name in scripts) ||
    has("binding.gyp");
  // `npm run` and `npm ci` differ in which of the `pre` and `post` scripts they run.
  if (LATER_SCRIPTS.some((name) => `pre${name}` in scripts || `post${name}` in scripts)) return undefined;
  const laterScripts = LATER_SCRIPTS.filter((name) => name in scripts);
  const steps = [...(needsRebuild ? ["npm rebuild"] : []), ...laterScripts.map((name) => `npm run ${name}`)];
  const runsScripts = steps.length > 0 && !flags.includes("--ignore-scripts") && !/^\s*ignore-scripts/m.test(npmrc);
  // `npm ci` has the last word on a failure, since it forgives an optional package whose script fails.
  const replacement = runsScripts ? `(${steps.join(" && ")} || ${install})` : EMPTY_COMMAND;
  const toolchain = ["node", "npm"].map(fingerprintProgram);
  return {
    inputs: JSON.stringify([inputs, toolchain]),
    folders,
    hasNpmrc: has(".npmrc"),
    remainingCommand: replacement + setUp.slice(install.length),
  };
}

function parseLockfile(text: string): z.infer<typeof Lockfile>["packages"] {
  try {
    return Lockfile.parse(JSON.parse(text)).packages;
  } catch {
    return {};
  }
}

function fingerprintProgram(name: string): string {
  const path = which.sync(name, { nothrow: true, path: commandEnvironment().PATH });
  return path ? `${path} ${statSync(path).ctimeMs}` : "";
}
