import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { applicationOf } from "./macos";

/** The variable that names each version manager's folder, and that folder's usual place in a person's home. */
const ROOTS = {
  RUSTUP_HOME: ".rustup",
  VOLTA_HOME: ".volta",
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  NVM_DIR: ".nvm",
  SDKMAN_DIR: ".sdkman",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
  PYTHONUSERBASE: ".local",
};
/** Other places in a person's home that hold what launchers on the PATH run. */
const IN_HOME = [
  ".tool-versions",
  ".local/lib",
  ".local/pipx",
  ...["pipx", "pypoetry/venv", "uv/python", "uv/tools", "fnm"].map((name) => `.local/share/${name}`),
];
/** Commands can read these on every platform. */
const SYSTEM = /^\/(usr|s?bin|lib\w*|etc|opt|nix|gnu|snap)\//;

export function root(name: keyof typeof ROOTS): string {
  return process.env[name] || join(homedir(), ROOTS[name]);
}

/**
 * Version managers look for their folders in HOME, which is another folder inside the sandbox. Each folder goes by its
 * real path, since the link that leads to it may lie in a hidden one.
 */
export function toolchainVariables(): Record<string, string> {
  const real = (path: string): string => (SYSTEM.test(`${path}/`) ? path : (resolved(path)[0] ?? path));
  const { PATH = "", JAVA_HOME } = process.env;
  return {
    ...Object.fromEntries((Object.keys(ROOTS) as (keyof typeof ROOTS)[]).map((name) => [name, real(root(name))])),
    ...(JAVA_HOME && { JAVA_HOME: real(JAVA_HOME) }),
    PATH: withToolchains(PATH).split(delimiter).map(real).join(delimiter),
  };
}

/** Adds the toolchains that only a shell's start-up files put on the PATH, which an editor may never have read. */
export function withToolchains(path: string): string {
  const { CARGO_HOME, JAVA_HOME } = process.env;
  const installed = [
    join(CARGO_HOME || join(homedir(), ".cargo"), "bin"),
    ...["shims", "bin"].map((name) => join(root("PYENV_ROOT"), name)),
    ...nvmDefault().map((version) => join(version, "bin")),
    ...(JAVA_HOME ? [join(JAVA_HOME, "bin")] : []),
    ...children(join(root("SDKMAN_DIR"), "candidates")).map((tool) => join(tool, "current", "bin")),
    ...children(join(root("MISE_DATA_DIR"), "installs")).map((tool) => join(tool, "latest", "bin")),
  ].filter((folder) => existsSync(folder));
  return [...new Set([...path.split(delimiter), ...installed].filter(isAbsolute))].join(delimiter);
}

/** What commands must be able to read for our own Node and the person's programs to run. Some may not exist. */
export function toolPaths(): string[] {
  const folders = [dirname(process.execPath), ...withToolchains(process.env.PATH ?? "").split(delimiter)];
  const inside = (name: keyof typeof ROOTS, ...parts: string[]): string[] =>
    parts.map((part) => join(root(name), part));
  return [
    ...folders,
    ...applicationOf(process.execPath),
    ...folders.flatMap((folder) => [folder, ...resolved(folder)]).flatMap(installationOf),
    ...folders.flatMap(linkedPrograms),
    root("RUSTUP_HOME"),
    ...inside("PYENV_ROOT", "libexec", "plugins", "pyenv.d", "version", "versions"),
    ...inside("VOLTA_HOME", "tools"),
    ...inside("NVM_DIR", "versions"),
    ...inside("SDKMAN_DIR", "candidates"),
    ...inside("ASDF_DATA_DIR", "installs", "plugins"),
    ...inside("MISE_DATA_DIR", "installs"),
    ...IN_HOME.map((path) => join(homedir(), path)),
  ];
}

/** The paths in a folder, in the order of their version numbers. None if it cannot be read. */
export function children(folder: string): string[] {
  try {
    return readdirSync(folder)
      .sort(new Intl.Collator("en", { numeric: true }).compare)
      .map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** The newest Node that nvm's default alias matches, or else its newest. */
function nvmDefault(): string[] {
  const versions = children(join(root("NVM_DIR"), "versions", "node"));
  const file = join(root("NVM_DIR"), "alias", "default");
  const alias = existsSync(file) ? readFileSync(file, "utf8").trim().replace(/^v/, "") : "";
  const matching = versions.filter((folder) => `${basename(folder)}.`.startsWith(`v${alias}.`));
  return (matching.length > 0 ? matching : versions).slice(-1);
}

/** A folder with no `lib` is not taken for an installation: ~/.cargo and ~/.docker have a `bin` beside their credentials. */
function installationOf(folder: string): string[] {
  const prefix = dirname(folder);
  const isOne =
    ["bin", "shims"].includes(basename(folder)) &&
    basename(prefix) !== ".local" &&
    ["lib", "libexec"].some((name) => existsSync(join(prefix, name)));
  return isOne ? [prefix] : [];
}

/** The programs that a folder's links lead to, each with its installation unless that lies in a checkout. */
function linkedPrograms(folder: string): string[] {
  return links(folder)
    .flatMap(resolved)
    .filter((program) => !SYSTEM.test(program) && isExecutable(program))
    .flatMap((program) => {
      const packages = /^.*?\/node_modules(?=\/)/.exec(program)?.[0];
      const around = packages ? [packages] : installationOf(dirname(program));
      return around.length === 0 || isInCheckout(program) ? [program] : around;
    });
}

/** A home that is itself a repository, of its dotfiles, does not count. */
function isInCheckout(path: string): boolean {
  const folder = dirname(path);
  if (folder === path || folder === homedir()) return false;
  return existsSync(join(folder, ".git")) || isInCheckout(folder);
}

function links(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.flatMap((entry) => (entry.isSymbolicLink() ? join(folder, entry.name) : []));
  } catch {
    return [];
  }
}

function resolved(path: string): string[] {
  return existsSync(path) ? [realpathSync.native(path)] : [];
}

function isExecutable(path: string): boolean {
  const stats = statSync(path);
  return stats.isFile() && (stats.mode & 0o111) !== 0;
}
