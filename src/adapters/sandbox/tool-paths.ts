import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { addToolchainsToPath, VERSION_MANAGER_FOLDERS, versionManagerFolder } from "../process/toolchains";
import { findApplicationBundle } from "./macos";

/** Other places in a person's home that hold what launchers on the PATH run. */
const TOOL_PATHS_IN_HOME = [
  ".tool-versions",
  ".local/lib",
  ".local/pipx",
  ...["pipx", "pypoetry/venv", "uv/python", "uv/tools", "fnm"].map((name) => `.local/share/${name}`),
];
/** Commands can read these on every platform. */
const SYSTEM_PATH = /^\/(usr|s?bin|lib\w*|etc|opt|nix|gnu|snap)\//;

/**
 * Version managers look for their folders in HOME, which is another folder inside the sandbox. Each folder goes by its
 * real path, since the link that leads to it may lie in a hidden one.
 */
export function toolchainVariables(): Record<string, string> {
  const real = (path: string): string => (SYSTEM_PATH.test(`${path}/`) ? path : (resolveIfExists(path)[0] ?? path));
  const { PATH = "", JAVA_HOME } = process.env;
  return {
    ...Object.fromEntries(
      (Object.keys(VERSION_MANAGER_FOLDERS) as (keyof typeof VERSION_MANAGER_FOLDERS)[]).map((name) => [
        name,
        real(versionManagerFolder(name)),
      ]),
    ),
    ...(JAVA_HOME && { JAVA_HOME: real(JAVA_HOME) }),
    PATH: addToolchainsToPath(PATH).split(delimiter).map(real).join(delimiter),
  };
}

/** What commands must be able to read for our own Node and the person's programs to run. Some may not exist. */
export function listToolPaths(): string[] {
  const folders = [dirname(process.execPath), ...addToolchainsToPath(process.env.PATH ?? "").split(delimiter)];
  const inside = (name: keyof typeof VERSION_MANAGER_FOLDERS, ...parts: string[]): string[] =>
    parts.map((part) => join(versionManagerFolder(name), part));
  return [
    ...folders,
    ...findApplicationBundle(process.execPath),
    ...folders.flatMap((folder) => [folder, ...resolveIfExists(folder)]).flatMap(findInstallation),
    ...folders.flatMap(listLinkedPrograms),
    versionManagerFolder("RUSTUP_HOME"),
    ...inside("PYENV_ROOT", "libexec", "plugins", "pyenv.d", "version", "versions"),
    ...inside("VOLTA_HOME", "tools"),
    ...inside("NVM_DIR", "versions"),
    ...inside("SDKMAN_DIR", "candidates"),
    ...inside("ASDF_DATA_DIR", "installs", "plugins"),
    ...inside("MISE_DATA_DIR", "installs"),
    ...TOOL_PATHS_IN_HOME.map((path) => join(homedir(), path)),
  ];
}

/** A folder with no `lib` is not taken for an installation: ~/.cargo and ~/.docker have a `bin` beside their credentials. */
function findInstallation(folder: string): string[] {
  const prefix = dirname(folder);
  const isOne =
    ["bin", "shims"].includes(basename(folder)) &&
    basename(prefix) !== ".local" &&
    ["lib", "libexec"].some((name) => existsSync(join(prefix, name)));
  return isOne ? [prefix] : [];
}

/** The programs that a folder's links lead to, each with its installation unless that lies in a checkout. */
function listLinkedPrograms(folder: string): string[] {
  return listSymlinks(folder)
    .flatMap(resolveIfExists)
    .filter((program) => !SYSTEM_PATH.test(program) && isExecutable(program))
    .flatMap((program) => {
      const packages = /^.*?\/node_modules(?=\/)/.exec(program)?.[0];
      const around = packages ? [packages] : findInstallation(dirname(program));
      return around.length === 0 || isInCheckout(program) ? [program] : around;
    });
}

/** A home that is itself a repository, of its dotfiles, does not count. */
function isInCheckout(path: string): boolean {
  const folder = dirname(path);
  if (folder === path || folder === homedir()) return false;
  return existsSync(join(folder, ".git")) || isInCheckout(folder);
}

function listSymlinks(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.flatMap((entry) => (entry.isSymbolicLink() ? join(folder, entry.name) : []));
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
