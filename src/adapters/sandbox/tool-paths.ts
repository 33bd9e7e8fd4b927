// Finds the user's programs and version managers, which commands must be able to read even in a hidden folder.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { addToolchainsToPath, VERSION_MANAGER_FOLDERS, versionManagerPath } from "../process/toolchains";
import { findApplicationBundle } from "./macos";

/** Places in the user's home that hold what the launchers on the PATH run. */
const TOOL_PATHS_IN_HOME = [
  ".tool-versions",
  ".local/lib",
  ".local/pipx",
  ...["pipx", "pypoetry/venv", "uv/python", "uv/tools", "fnm"].map((name) => `.local/share/${name}`),
];
/** Commands can read these folders on every platform. */
const SYSTEM_PATH = /^\/(usr|s?bin|lib\w*|etc|opt|nix|gnu|snap)\//;
/** A link such as /usr/bin/java can come to lead elsewhere with no change to its folder. */
const KEEP_LINKS_MS = 60_000;

const linksByFolder = new Map<string, { ctimeMs: number; untilMs: number; links: string[] }>();

/**
 * Version managers look for their folders in HOME, which is another folder inside the sandbox, so these variables name
 * them. Each path is the real one, since a link that leads to it may lie in a hidden folder.
 */
export function toolchainVariables(): Record<string, string> {
  const toRealPath = (path: string): string =>
    SYSTEM_PATH.test(`${path}/`) ? path : (resolveIfExists(path)[0] ?? path);
  const { PATH = "", JAVA_HOME } = process.env;
  const names = Object.keys(VERSION_MANAGER_FOLDERS) as (keyof typeof VERSION_MANAGER_FOLDERS)[];
  return {
    ...Object.fromEntries(names.map((name) => [name, toRealPath(versionManagerPath(name))])),
    ...(JAVA_HOME && { JAVA_HOME: toRealPath(JAVA_HOME) }),
    PATH: addToolchainsToPath(PATH).split(delimiter).map(toRealPath).join(delimiter),
  };
}

/** Lists what commands must read for Superagent's Node and the user's programs to run. Some paths may not exist. */
export function listToolPaths(): string[] {
  const binFolders = [dirname(process.execPath), ...addToolchainsToPath(process.env.PATH ?? "").split(delimiter)];
  return [
    ...binFolders,
    ...findApplicationBundle(process.execPath),
    ...binFolders.flatMap((folder) => [folder, ...resolveIfExists(folder)]).flatMap(findInstallation),
    ...[...new Set(binFolders.flatMap(resolveIfExists))].flatMap(listLinkedPrograms),
    versionManagerPath("RUSTUP_HOME"),
    ...["libexec", "plugins", "pyenv.d", "version", "versions"].map((name) => versionManagerPath("PYENV_ROOT", name)),
    versionManagerPath("VOLTA_HOME", "tools"),
    versionManagerPath("NVM_DIR", "versions"),
    versionManagerPath("SDKMAN_DIR", "candidates"),
    ...["installs", "plugins"].map((name) => versionManagerPath("ASDF_DATA_DIR", name)),
    versionManagerPath("MISE_DATA_DIR", "installs"),
    ...TOOL_PATHS_IN_HOME.map((path) => join(homedir(), path)),
  ];
}

/** An installation needs a `lib` or `libexec`, since ~/.cargo and ~/.docker have a `bin` beside their credentials. */
function findInstallation(binFolder: string): string[] {
  const prefix = dirname(binFolder);
  if (!["bin", "shims"].includes(basename(binFolder)) || basename(prefix) === ".local") return [];
  return ["lib", "libexec"].some((name) => existsSync(join(prefix, name))) ? [prefix] : [];
}

/** Lists the programs that a folder's links lead to, each with its installation unless that lies in a checkout. */
function listLinkedPrograms(binFolder: string): string[] {
  return listLinksOutOfSystem(binFolder)
    .flatMap(resolveIfExists)
    .filter((program) => !SYSTEM_PATH.test(program) && isExecutable(program))
    .flatMap((program) => {
      const nodeModules = /^.*?\/node_modules(?=\/)/.exec(program)?.[0];
      const installation = nodeModules ? [nodeModules] : findInstallation(dirname(program));
      return installation.length === 0 || isInCheckout(program) ? [program] : installation;
    });
}

/** A home folder that is itself a repository, as for dotfiles, does not count as a checkout. */
function isInCheckout(path: string): boolean {
  const folder = dirname(path);
  if (folder === path || folder === homedir()) return false;
  return existsSync(join(folder, ".git")) || isInCheckout(folder);
}

/** /usr/bin has hundreds of links to the system's own programs, so the answer is kept for a while. */
function listLinksOutOfSystem(folder: string): string[] {
  try {
    const { ctimeMs } = statSync(folder);
    const known = linksByFolder.get(folder);
    if (known?.ctimeMs === ctimeMs && performance.now() < known.untilMs) return known.links;
    const links = readdirSync(folder, { withFileTypes: true })
      .flatMap((entry) => (entry.isSymbolicLink() ? join(folder, entry.name) : []))
      .filter((link) => !resolveIfExists(link).some((program) => SYSTEM_PATH.test(program)));
    linksByFolder.set(folder, { ctimeMs, untilMs: performance.now() + KEEP_LINKS_MS, links });
    return links;
  } catch {
    return [];
  }
}

function resolveIfExists(path: string): string[] {
  return existsSync(path) ? [realpathSync.native(path)] : [];
}

function isExecutable(path: string): boolean {
  const stats = statSync(path);
  return stats.isFile() && (stats.mode & 0o111) !== 0;
}
